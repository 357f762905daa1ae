#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "cli/ci.h"
#include "cli/output.h"
#include "common/base/exit_status.h"
#include "common/base/status.h"
#include "common/process/signals.h"

namespace reprise {
namespace {

constexpr const char* kAbout =
    "Tells whether a change made tests flakier or slower, by repeating them on "
    "both trees.";
constexpr const char* kFooter =
    "Start with:  reprise check\n\n"
    "Exit status: 0 nothing blocks, 1 a finding blocks, 2 no verdict, 3 "
    "unsure, 130 interrupted.";

std::string FlagOf(const Setting& setting) {
  return absl::StrCat(setting.name[1] == '\0' ? "-" : "--", setting.name);
}

void Describe(const Verb& verb, CLI::App& app) {
  app.footer(verb.examples.empty() ? "" : "Examples:\n" + verb.examples);
  if (!verb.operand.empty()) {
    app.add_option(verb.operand, verb.operand_help)
        ->expected(1, verb.many_operands ? -1 : 1)
        ->allow_extra_args(verb.many_operands)
        ->group(verb.operand_help.empty() ? "" : "Operands");
  }
  for (const Setting& setting : verb.settings) {
    if (setting.shape == Setting::kTables) continue;
    if (setting.shape == Setting::kSwitch) {
      app.add_flag(FlagOf(setting), setting.help);
    } else {
      app.add_option(FlagOf(setting), setting.help)
          ->option_text(setting.value_name)
          ->take_all();
    }
  }
}

// For `--name=`, CLI11 would take the next word as the value.
void SplitEmptyValues(const std::vector<Setting>& settings,
                      std::vector<std::string>& arguments) {
  const auto takes_value = [&](absl::string_view flag) {
    return std::ranges::any_of(settings, [&](const Setting& setting) {
      return setting.shape != Setting::kSwitch && FlagOf(setting) == flag;
    });
  };
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    if (!takes_value(absl::StripSuffix(*word, "="))) continue;
    if (word->ends_with('=')) {
      word->pop_back();
      word = arguments.emplace(word + 1);
    } else if (++word == arguments.end()) {
      break;
    }
  }
}

absl::StatusOr<int> Run(const Verb& verb, const CLI::App& app,
                        Invocation invocation) {
  if (!verb.takes_command && !invocation.command.empty()) {
    return Problem("reprise " + verb.name + " takes no command after --", "",
                   "remove it");
  }
  if (!verb.operand.empty())
    invocation.operands = app.get_option(verb.operand)->results();
  for (const Setting& setting : verb.settings) {
    if (setting.shape == Setting::kTables) continue;
    const CLI::Option& option = *app.get_option(FlagOf(setting));
    if (!option.empty())
      invocation.settings.Offer(setting.name, option.results(),
                                FlagOf(setting));
  }
  invocation.settings.OfferEnvironment(verb.settings);
  RETURN_IF_ERROR(CheckFormats(invocation.settings, verb.settings));
  if (app.get_option_no_throw("--detach") != nullptr) StopWithCiJob();
  return verb.run(invocation);
}

}  // namespace

absl::StatusOr<UserRepository> Invocation::OpenRepository() {
  ASSIGN_OR_RETURN(UserRepository repository,
                   UserRepository::Find(std::filesystem::current_path(),
                                        CurrentEnvironment()));
  const auto offer_base = [&](const std::string& base) {
    if (!base.empty()) settings.Offer("base", {base}, "the CI job's variables");
  };
  if (!settings.Has("base")) offer_base(MergeRequestBase(repository));
  RETURN_IF_ERROR(
      settings.OfferFile(repository.root() / "reprise.toml", all_settings));
  if (!settings.Has("base")) offer_base(PushBase(repository));
  return repository;
}

int Dispatch(std::span<const Verb> verbs, std::vector<std::string> arguments) {
  Invocation invocation;
  if (const auto dashes = std::ranges::find(arguments, "--");
      dashes != arguments.end()) {
    invocation.command.assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  CLI::App app(kAbout, "reprise");
  app.footer(kFooter);
  app.set_version_flag("--version", "reprise " REPRISE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(26);
  std::map<std::string, CLI::App*> apps = {{"", &app}};
  for (const Verb& verb : verbs) {
    invocation.all_settings.append_range(verb.settings);
    const size_t space = verb.name.rfind(' ');
    CLI::App* parent =
        apps.at(space == std::string::npos ? "" : verb.name.substr(0, space));
    const std::string word = verb.name.substr(space + 1);
    apps[verb.name] = parent->add_subcommand(word, verb.summary);
    // Describing them all would be a third of the start-up time.
    if (std::ranges::contains(arguments, word))
      Describe(verb, *apps[verb.name]);
  }
  SplitEmptyValues(invocation.all_settings, arguments);
  const Verb* chosen = nullptr;
  const auto choose = [&] {
    for (const Verb& verb : verbs)
      chosen = apps.at(verb.name)->parsed() ? &verb : chosen;
  };
  absl::StatusOr<int> status;
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
    choose();
    if (chosen == nullptr || !chosen->run) {
      std::cerr << app.help();
      return kExitNoVerdict;
    }
    status = Run(*chosen, *apps.at(chosen->name), std::move(invocation));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    choose();
    const std::vector<std::string> extra = app.remaining(/*recurse=*/true);
    std::string what = error.what();
    if (error.get_exit_code() ==
            std::to_underlying(CLI::ExitCodes::ExtrasError) &&
        !extra.empty()) {
      what = absl::StrCat(extra.front().starts_with('-') ? "unknown flag "
                          : chosen && chosen->run        ? "unexpected word "
                                                         : "unknown command ",
                          extra.front());
    }
    status = Problem(what, "",
                     absl::StrCat("see reprise ",
                                  chosen ? chosen->name + " " : "", "--help"));
  }
  if (status.ok()) return *status;
  if (Interrupts() > 0) return kExitInterrupted;
  PrintError(status.status().message());
  return kExitNoVerdict;
}

}  // namespace reprise
