#include "cli/manual/manual.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "common/base/embedded.h"

namespace reprise {

EmbeddedFiles Templates();

namespace {

std::string FlagOf(const Setting& setting) {
  return absl::StrCat(setting.name[1] == '\0' ? "-" : "--", setting.name);
}

std::string Roff(absl::string_view text) {
  return "\\&" + absl::StrReplaceAll(
                     text, {{"\\", "\\e"}, {"-", "\\-"}, {"\n", "\n\\&"}});
}

std::string Entry(absl::string_view term, absl::string_view value,
                  absl::string_view help) {
  return absl::StrCat(".TP\n\\fB", Roff(term), "\\fR", value.empty() ? "" : " ",
                      "\\fI", Roff(value), "\\fR\n", Roff(help), "\n");
}

// By each flag and its help, the first verb that has it.
using Described = std::map<std::string, std::string>;

std::string Section(const Verb& verb, Described& described) {
  std::string text = absl::StrCat(".SS ", Roff("reprise " + verb.name), "\n",
                                  Roff(verb.summary), ".\n");
  if (!verb.operand_help.empty()) {
    text += Entry("", verb.operand + (verb.many_operands ? "..." : ""),
                  verb.operand_help);
  }
  std::map<std::string, std::string> shared;
  for (const Setting& setting : verb.settings) {
    if (setting.shape == Setting::kTables) continue;
    const std::string flag = FlagOf(setting);
    const auto [first, is_new] =
        described.emplace(flag + setting.help, verb.name);
    if (is_new) {
      text += Entry(flag, setting.value_name, setting.help);
    } else {
      std::string& flags = shared[first->second];
      absl::StrAppend(&flags, flags.empty() ? "" : ", ", flag);
    }
  }
  for (const auto& [other, flags] : shared)
    absl::StrAppend(&text, ".PP\n",
                    Roff(absl::StrCat("As for ", other, ": ", flags)), "\n");
  if (!verb.examples.empty())
    absl::StrAppend(&text, ".PP\n.nf\n", Roff(verb.examples), "\n.fi\n");
  return text;
}

}  // namespace

std::string ManPage(std::span<const Verb> verbs) {
  std::string commands;
  Described described;
  for (const Verb& verb : verbs) {
    commands += Section(verb, described);
  }
  return absl::StrReplaceAll(Templates().at("reprise.1"),
                             {{"@COMMANDS@\n", commands}});
}

std::string Completions(std::span<const Verb> verbs,
                        std::span<const std::string> words) {
  const std::string& begun = words.back();
  const std::span<const std::string> before = words.first(words.size() - 1);
  if (std::ranges::contains(before, "--")) return "";
  std::string found;
  const auto offer = [&](absl::string_view word, absl::string_view help) {
    if (absl::StartsWith(word, begun))
      absl::StrAppend(&found, word, "\t", help, "\n");
  };
  std::string typed;
  std::vector<Setting> settings;
  for (const std::string& word : before) {
    const auto verb = std::ranges::find(verbs, typed + word, &Verb::name);
    if (verb != verbs.end()) settings = verb->settings;
    typed += word + " ";
  }
  for (const Setting& setting : settings) {
    if (setting.shape == Setting::kSwitch || before.back() != FlagOf(setting))
      continue;
    if (RE2::FullMatch(setting.value_name, R"([a-z]+(\|[a-z]+)*)")) {
      for (const absl::string_view choice :
           absl::StrSplit(setting.value_name, '|'))
        offer(choice, "");
    }
    return found;
  }
  if (absl::StartsWith(begun, "-")) {
    for (const Setting& setting : settings) {
      if (setting.shape != Setting::kTables)
        offer(FlagOf(setting), setting.help);
    }
    offer("--help", "Show the flags");
    if (before.empty()) offer("--version", "Show the version");
    return found;
  }
  for (const Verb& verb : verbs) {
    absl::string_view rest = verb.name;
    if (absl::ConsumePrefix(&rest, typed) && !absl::StrContains(rest, ' '))
      offer(rest, verb.summary);
  }
  return found;
}

}  // namespace reprise
