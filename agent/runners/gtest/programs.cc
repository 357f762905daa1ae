#include "agent/runners/gtest/programs.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "agent/runners/suite/output.h"
#include "common/base/status.h"
#include "common/base/test_choice.h"

namespace reprise {
namespace {

using Programs = std::map<std::string, GtestProgram>;

Path Real(const Path& path) {
  std::error_code ignored;
  return weakly_canonical(path, ignored);
}

// Where reprise has chosen the build folder, a glob may leave it out, or call
// it by the name of the user's own.
bool GlobSelects(absl::string_view glob, absl::string_view path) {
  const auto matches = [&](absl::string_view pattern) {
    return fnmatch(std::string(pattern).c_str(), std::string(path).c_str(),
                   0) == 0;
  };
  return matches(glob) ||
         (absl::ConsumePrefix(&path, "reprise-build/") &&
          (matches(glob) || matches(glob.substr(glob.find('/') + 1))));
}

void AddEntry(const pb::CtestListing::Entry& entry, const std::string& name,
              const Path& build, Programs& programs) {
  GtestProgram program{.directory = build};
  std::string filter = "*";
  for (absl::string_view word : entry.command()) {
    if (absl::ConsumePrefix(&word, "--gtest_filter=")) {
      filter = std::string(word);
    } else if (!absl::StartsWith(word, "--gtest_")) {
      program.command.emplace_back(word);
    }
  }
  bool disabled = false;
  for (const auto& property : entry.properties()) {
    const google::protobuf::Value& value = property.value();
    // GoogleTest's word on it would be the opposite of CTest's.
    if (property.name() == "WILL_FAIL" && value.bool_value()) return;
    if (property.name() == "DISABLED") disabled = value.bool_value();
    if (property.name() == "WORKING_DIRECTORY")
      program.directory = value.string_value();
    for (const auto& assignment : value.list_value().values()) {
      if (property.name() == "ENVIRONMENT_MODIFICATION")
        program.changes.push_back(assignment.string_value());
      if (property.name() != "ENVIRONMENT") continue;
      program.variables.insert(std::pair<std::string, std::string>(
          absl::StrSplit(assignment.string_value(), absl::MaxSplits('=', 1))));
    }
  }
  // A second way to start a binary is told apart by its name in CTest.
  auto place = programs.lower_bound(name);
  while (place != programs.end() && absl::StartsWith(place->first, name) &&
         !(place->second.command == program.command &&
           place->second.directory == program.directory &&
           place->second.variables == program.variables &&
           place->second.changes == program.changes)) {
    ++place;
  }
  if (place == programs.end() || !absl::StartsWith(place->first, name)) {
    place = programs
                .emplace(programs.contains(name)
                             ? absl::StrCat(name, "(", entry.name(), ")")
                             : name,
                         std::move(program))
                .first;
  }
  place->second.tests.Add(filter);
  if (disabled) place->second.disabled.Add(filter);
}

}  // namespace

void GtestFilters::Add(const std::string& filter) {
  if (filter.find_first_of("*?:-") == filter.npos) {
    names_.insert(filter);
  } else {
    patterns_.push_back(filter);
  }
}

bool GtestFilters::Has(const std::string& test) const {
  return names_.contains(test) ||
         std::ranges::any_of(patterns_, [&](const std::string& filter) {
           return filter == test || GtestFilterSelects(filter, test);
         });
}

void ModifyEnvironment(absl::string_view change, Environment& environment) {
  static const RE2 kChange(R"((?s)([^=]+)=(\w+):(.*))", RE2::Latin1);
  std::string name;
  std::string verb;
  std::string text;
  if (!RE2::FullMatch(std::string(change), kChange, &name, &verb, &text))
    return;
  if (verb == "unset") environment.erase(name);
  if (verb == "set") environment[name] = text;
  const bool appends = absl::EndsWith(verb, "_append");
  if (!appends && !absl::EndsWith(verb, "_prepend")) return;
  std::string& value = environment[name];
  const char* between = value.empty() || absl::StartsWith(verb, "string") ? ""
                        : absl::StartsWith(verb, "path")                  ? ":"
                                                                          : ";";
  value = appends ? absl::StrCat(value, between, text)
                  : absl::StrCat(text, between, value);
}

absl::StatusOr<Programs> FindGtestPrograms(
    const Path& products, const Path& folder,
    const std::vector<std::string>& globs) {
  const auto read = [&](const char* name) {
    return ReadFile(products / name).value_or("");
  };
  const Path build = Real(folder / read("folder"));
  std::set<Path> binaries;
  const std::string lines = read("binaries");
  for (const absl::string_view line :
       absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
    const std::string path(absl::StripPrefix(line, "./"));
    const auto matches = [&](absl::string_view glob) {
      return GlobSelects(absl::StripPrefix(glob, "./"), path);
    };
    if (globs.empty() || std::ranges::any_of(globs, matches))
      binaries.insert(Real(folder / path));
  }
  const auto name_of = [&](const Path& binary) -> std::string {
    return binary.lexically_relative(
        IsWithin(binary.string(), build.string()) ? build : Real(folder));
  };

  Programs programs;
  pb::CtestListing listing;
  if (const std::string text = read("ctest.json"); !text.empty())
    RETURN_IF_ERROR(ParseJson(text, listing));
  for (const auto& entry : listing.tests()) {
    // An emulator or a launcher may come first.
    const auto binary = std::ranges::find_if(
        entry.command(),
        [&](const std::string& word) { return binaries.contains(Real(word)); });
    if (binary != entry.command().end())
      AddEntry(entry, name_of(Real(*binary)), build, programs);
  }
  if (!programs.empty() && globs.empty()) return programs;
  for (const Path& binary : binaries) {
    GtestProgram program{.command = {binary}, .directory = folder};
    program.tests.Add("*");
    programs.try_emplace(name_of(binary), std::move(program));
  }
  return programs;
}

}  // namespace reprise
