#include "coordinator/nightly/options.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/toml_filter.h"
#include "coordinator/nightly/cron.h"
#include "coordinator/nightly/repositories.h"

namespace reprise {
namespace {

constexpr size_t kMaxScheduleBytes = 64 << 10;

// What a value may be.
struct Form {
  const char* pattern;
  const char* meaning;
};
constexpr Form kSwitchForm = {"(?i)true|false", "true or false"};
constexpr Form kTextForm = {R"([^\x00]*)", "text"};
constexpr Form kCountForm = {R"([1-9]\d*)", "a whole number above 0"};
constexpr Form kIntegerForm = {R"(-?\d+)", "a whole number"};
constexpr Form kAmountForm = {R"(\.?\d[\w.% ]*)",
                              "an amount, such as 10 or 90s"};
// A path would be run here, to learn its version.
constexpr Form kPythonForm = {
    R"(python3(\.\d+)?)",
    "python3 or a name such as python3.12, which each "
    "agent looks for on its PATH"};
// A bare name would be looked up here.
constexpr Form kAssignmentForm = {
    R"([^\s\x00=]+=[^\x00]*)",
    "NAME=VALUE; give a secret to the agents instead, "
    "with `reprise agent --env`"};

struct Option {
  const Form* form;
  // It says how a test is run, so `bisect` and `explain` get it too.
  bool follows = false;
};

const std::map<std::string, Option>& Options() {
  static const std::map<std::string, Option> kOptions = {
      {"against", {&kTextForm}},
      {"base", {&kTextForm}},
      {"binaries", {&kTextForm, true}},
      {"build", {&kTextForm, true}},
      {"env", {&kAssignmentForm, true}},
      {"every-agent", {&kSwitchForm}},
      {"expect-exit", {&kIntegerForm}},
      {"filter", {&kTextForm, true}},
      {"for", {&kAmountForm}},
      {"fresh", {&kSwitchForm}},
      {"import-roots", {&kTextForm, true}},
      {"k", {&kTextForm}},
      {"m", {&kTextForm}},
      {"on", {&kTextForm, true}},
      {"priority", {&kIntegerForm, true}},
      {"pytest-args", {&kTextForm, true}},
      {"python", {&kPythonForm, true}},
      {"reports", {&kTextForm, true}},
      {"rule-out", {&kAmountForm}},
      {"runner", {&kTextForm, true}},
      {"runner-args", {&kTextForm, true}},
      {"runs", {&kCountForm}},
      {"select", {&kTextForm, true}},
      {"serial", {&kTextForm, true}},
      {"setup", {&kTextForm, true}},
      {"setup-inputs", {&kTextForm, true}},
      {"shuffle", {&kSwitchForm}},
      {"suites", {&kTextForm}},
      {"test-args", {&kTextForm, true}},
      {"threshold", {&kAmountForm}},
      {"timeout", {&kAmountForm, true}},
      {"with-output", {&kSwitchForm}},
      {"writes", {&kTextForm}},
  };
  return kOptions;
}

absl::Status CheckOption(const pb::Schedule::Option& option) {
  if (!IsScheduleOption(option.name())) {
    return Problem("a schedule cannot have the option " + option.name(), "",
                   "see reprise schedule add --help");
  }
  const Form& form = *Options().at(option.name()).form;
  if (RE2::FullMatch(option.value(), form.pattern)) return absl::OkStatus();
  return Problem("bad value for --" + option.name(),
                 absl::StrCat("in a schedule it must be ", form.meaning),
                 "correct it");
}

absl::Status CheckSource(const pb::Schedule& schedule) {
  const bool built_in = schedule.kind() == pb::Schedule::calibrate &&
                        schedule.tests().empty() && schedule.command().empty();
  if (schedule.repository().empty() && !built_in) {
    return Problem("the schedule needs a repository", "",
                   "add --repository URL");
  }
  if (!schedule.repository().empty())
    RETURN_IF_ERROR(CheckRepository(schedule.repository()));
  for (const std::string& pattern : schedule.submodules())
    RETURN_IF_ERROR(CheckRepositoryPattern(pattern));
  for (const std::string& name :
       {schedule.branch(), OptionOf(schedule, "base")}) {
    if (RE2::PartialMatch(name, R"(^-|[\pC ~^:?*\[\\]|\.\.|@\{)")) {
      return Problem("'" + name + "' is no name of a branch or tag", "",
                     "correct it");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckWork(const pb::Schedule& schedule) {
  RETURN_IF_ERROR(CheckOptions(schedule));
  for (const std::string& test : schedule.tests()) {
    if (!RE2::PartialMatch(test, R"(^$|^[/@]|^\.\.(/|$)|\x00)")) continue;
    return Problem(
        "a schedule cannot select '" + test + "'",
        "it reads no file of selectors, and no path outside the tree",
        "name tests from the repository's root");
  }
  if (!schedule.tests().empty() && IsPlainCommand(schedule)) {
    return Problem("a schedule runs tests or a command", "",
                   "give one or the other");
  }
  if (schedule.kind() == pb::Schedule::calibrate &&
      (schedule.bisect() || schedule.explain())) {
    return Problem("a calibration has no findings to bisect or explain", "",
                   "leave out --bisect and --explain");
  }
  return absl::OkStatus();
}

}  // namespace

bool IsScheduleOption(const std::string& name) {
  return Options().contains(name);
}

absl::Status CheckOptions(const pb::Schedule& schedule) {
  for (const pb::Schedule::Option& option : schedule.options())
    RETURN_IF_ERROR(CheckOption(option));
  return absl::OkStatus();
}

absl::Status CheckSchedule(const pb::Schedule& schedule) {
  if (schedule.ByteSizeLong() > kMaxScheduleBytes) {
    return Problem("the schedule is too long", "the limit is 64 KiB",
                   "name folders, rather than each test");
  }
  if (!RE2::FullMatch(schedule.name(), R"(\w[\w.-]{0,63})")) {
    return Problem("bad name for a schedule: '" + schedule.name() + "'",
                   "it may hold up to 64 letters, digits and . _ -",
                   "choose another");
  }
  RETURN_IF_ERROR(CheckSource(schedule));
  if (!pb::Schedule::Kind_IsValid(schedule.kind()) ||
      schedule.project().empty() ||
      !(schedule.patience_seconds() > 0 &&
        schedule.patience_seconds() <= kMaxSeconds)) {
    return Problem("the schedule lacks a kind, a project or a patience", "",
                   "see reprise schedule add --help");
  }
  RETURN_IF_ERROR(Cron::Parse(schedule.cron(), schedule.zone()).status());
  return CheckWork(schedule);
}

std::string OptionOf(const pb::Schedule& schedule, const std::string& name) {
  std::string value;
  for (const pb::Schedule::Option& option : schedule.options()) {
    if (option.name() == name) value = option.value();
  }
  return value;
}

bool IsPlainCommand(const pb::Schedule& schedule) {
  return !schedule.command().empty() &&
         !absl::EqualsIgnoreCase(OptionOf(schedule, "runner"), "junit");
}

std::vector<std::string> OptionWords(const pb::Schedule& schedule,
                                     bool follow_up) {
  std::vector<std::string> words;
  for (const pb::Schedule::Option& option : schedule.options()) {
    const std::string& name = option.name();
    if (!CheckOption(option).ok() || name == "base" || name == "against" ||
        (follow_up && !Options().at(name).follows)) {
      continue;
    }
    // A value is joined to its flag, so that it cannot be taken for another.
    const bool is_short = name.size() == 1;
    const std::string flag = (is_short ? "-" : "--") + name;
    if (option.value().empty()) {
      words.insert(words.end(), {flag, ""});
    } else {
      words.push_back(absl::StrCat(flag, is_short ? "" : "=", option.value()));
    }
  }
  return words;
}

std::string TestWord(const std::string& test) {
  return RE2::PartialMatch(test, R"(^[-@+/])") ? "./" + test : test;
}

absl::StatusOr<std::string> SafeSettings(const std::string& text,
                                         const std::string& project,
                                         std::vector<std::string>& notes) {
  // They say nothing of a night, so nobody misses them.
  const RE2 idle(
      "all-tests|base|baseline|budget-.*|cache-size|classifier.*|hits-block|"
      "jobs|local|max-files|per-commit|scan-.*|ssh|strict|touches|trace.*");
  std::set<std::string> left_out;
  ASSIGN_OR_RETURN(
      std::string safe,
      FilterToml(text, [&](const std::string& key, const std::string* value) {
        const std::string name = absl::StrReplaceAll(key, {{"_", "-"}});
        if (RE2::FullMatch(name, idle) ||
            (name == "project" && value != nullptr && *value == project))
          return false;
        const Form* form = IsScheduleOption(name) && name != "against"
                               ? Options().at(name).form
                               : nullptr;
        // The client itself refuses a bad value of the other forms.
        const bool guarded = form == &kPythonForm || form == &kAssignmentForm;
        if (form != nullptr &&
            (!guarded ||
             (value != nullptr && RE2::FullMatch(*value, form->pattern)))) {
          return true;
        }
        left_out.insert(guarded && value != nullptr ? key + " = " + *value
                                                    : key);
        return false;
      }));
  if (!left_out.empty()) {
    notes.push_back("A schedule does not use this of reprise.toml: " +
                    absl::StrJoin(left_out, ", "));
  }
  return safe;
}

}  // namespace reprise
