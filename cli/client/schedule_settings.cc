#include "cli/client/schedule_settings.h"

#include <algorithm>
#include <map>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "cli/client/gate_spec.h"
#include "cli/client/run_settings.h"
#include "cli/client/suites.h"
#include "cli/review/comparison.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "coordinator/nightly/options.h"

namespace reprise {
namespace {

using enum Setting::Shape;

constexpr double kDefaultPatienceSeconds = 3600;

// By name.
std::map<std::string, Setting> PassedOn(std::initializer_list<Verb> verbs) {
  std::map<std::string, Setting> passed;
  for (const Verb& verb : verbs) {
    for (Setting setting : verb.settings) {
      // This shell's variables are not meant for every night to come.
      setting.lasting = false;
      if (IsScheduleOption(setting.name) && setting.shape != kTables)
        passed.emplace(setting.name, setting);
    }
  }
  return passed;
}

std::map<std::string, Setting> AllPassedOn() {
  auto passed = PassedOn({GateVerb(), SweepVerb(), CalibrateVerb()});
  passed.at("runs").help = "Runs of each test, or a calibration's rounds";
  passed.at("base").help = "For a sweep: a branch or tag [last night's commit]";
  passed.at("python").help = "A name such as python3.12 [each agent's python3]";
  passed.at("env").value_name = "NAME=VALUE";
  return passed;
}

absl::Status ReadOptions(const Settings& settings, pb::Schedule& schedule) {
  const Verb verb = schedule.kind() == pb::Schedule::gate    ? GateVerb()
                    : schedule.kind() == pb::Schedule::sweep ? SweepVerb()
                                                             : CalibrateVerb();
  const std::map<std::string, Setting> own = PassedOn({verb});
  for (const auto& [name, setting] : AllPassedOn()) {
    for (const std::string& value : settings.List(name)) {
      if (!own.contains(name))
        return settings.Refuse(name,
                               "`reprise " + verb.name + "` has no such flag");
      pb::Schedule::Option& option = *schedule.add_options();
      option.set_name(name);
      option.set_value(ValidUtf8(value));
    }
  }
  return absl::OkStatus();
}

// So that a slip is refused now, and not in the night.
absl::Status CheckValues(const Settings& settings,
                         const pb::Schedule& schedule) {
  pb::SweepSpec unused;
  if (schedule.kind() == pb::Schedule::gate) {
    RETURN_IF_ERROR(
        ReadGate(settings, schedule.tests().empty(), *unused.mutable_gate()));
  } else if (schedule.kind() == pb::Schedule::sweep) {
    RETURN_IF_ERROR(ReadComparison(settings, *unused.mutable_comparison()));
  } else {
    RETURN_IF_ERROR(CalibrationRounds(settings).status());
  }
  RETURN_IF_ERROR(ChosenRunner(settings).status());
  return ReadRunSettings(settings, /*remote=*/true, unused);
}

// As a checkout of that repository would have it.
std::string ProjectOfRepository(const std::string& url) {
  if (url.empty()) return "calibration";
  if (!absl::StartsWith(url, "/")) return ProjectOfUrl(url);
  return std::string(absl::StripSuffix(absl::StripSuffix(url, "/"), "/.git"));
}

}  // namespace

std::vector<Setting> ListenerSettings() {
  return {{"webhook", kValue, "URL",
           "Post changes here, as Slack takes them; @FILE holds the URL"},
          {"notify", kValue, "SHELL",
           "Run this on the coordinator, with changes on its stdin"}};
}

absl::StatusOr<pb::Listeners> ReadListeners(const Settings& settings) {
  std::string webhook = settings.Text("webhook");
  if (absl::StartsWith(webhook, "@")) {
    ASSIGN_OR_RETURN(webhook, ReadUserFile(webhook.substr(1)));
    absl::StripAsciiWhitespace(&webhook);
    if (webhook.empty()) return settings.Refuse("webhook", "the file is empty");
  }
  pb::Listeners listeners;
  listeners.set_webhook(ValidUtf8(webhook));
  listeners.set_command(ValidUtf8(settings.Text("notify")));
  return listeners;
}

std::vector<Setting> ScheduleSettings() {
  std::vector<Setting> settings = {
      {"cron", kValue, "TIME", "When: '30 2 * * mon-fri', @daily or 02:30"},
      {"zone", kValue, "NAME", "Whose clocks, such as Europe/Berlin [UTC]"},
      {"repository", kValue, "URL", "What the coordinator fetches"},
      {"branch", kValue, "NAME", "[the repository's default branch]"},
      {"project", kValue, "NAME",
       "The project's name [the URL's host and path]"},
      {"bisect", kSwitch, "", "Find the commit behind each new finding"},
      {"explain", kSwitch, "", "Find the cause of each new finding"},
      {"patience", kValue, "TIME", "Give a night up if no agent takes it [1h]"},
      {"submodules", kList, "URL",
       "Allow submodules from here, or all under URL/*; repeatable"}};
  settings.append_range(ListenerSettings());
  for (const auto& [name, setting] : AllPassedOn()) settings.push_back(setting);
  return settings;
}

absl::StatusOr<pb::Schedule> ReadSchedule(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const std::vector<std::string>& words = invocation.operands;
  pb::Schedule::Kind kind = pb::Schedule::gate;
  if (words.size() < 2 || !pb::Schedule::Kind_Parse(words[1], &kind) ||
      !settings.Has("cron")) {
    return Problem(
        "a schedule needs a name, then gate, sweep or calibrate, and --cron",
        "",
        "for example: reprise schedule add nightly gate tests --cron 02:30 "
        "--repository URL");
  }
  pb::Schedule schedule;
  schedule.set_name(ValidUtf8(words[0]));
  schedule.set_kind(kind);
  for (const std::string& test : std::span(words).subspan(2))
    schedule.add_tests(ValidUtf8(test));
  for (const std::string& word : invocation.command)
    schedule.add_command(ValidUtf8(word));
  schedule.set_cron(ValidUtf8(settings.Text("cron")));
  schedule.set_zone(ValidUtf8(settings.Text("zone", "UTC")));
  schedule.set_repository(ValidUtf8(settings.Text("repository")));
  schedule.set_branch(ValidUtf8(settings.Text("branch")));
  schedule.set_project(ValidUtf8(
      settings.Text("project", ProjectOfRepository(schedule.repository()))));
  for (const std::string& pattern : settings.List("submodules"))
    schedule.add_submodules(ValidUtf8(pattern));
  ASSIGN_OR_RETURN(const bool bisect, settings.Switch("bisect"));
  ASSIGN_OR_RETURN(const bool explain, settings.Switch("explain"));
  ASSIGN_OR_RETURN(
      const double patience,
      settings.Seconds("patience", kDefaultPatienceSeconds, kMaxSeconds));
  schedule.set_bisect(bisect);
  schedule.set_explain(explain);
  schedule.set_patience_seconds(patience);
  RETURN_IF_ERROR(ReadOptions(settings, schedule));
  RETURN_IF_ERROR(CheckOptions(schedule));
  RETURN_IF_ERROR(CheckValues(settings, schedule));
  return schedule;
}

}  // namespace reprise
