#include "review/surface/snapshot.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/surface/surface.h"

namespace reprise {

pb::PublicName MakePublicName(const std::string& file, const std::string& name,
                              const std::string& why) {
  pb::PublicName made;
  made.set_file(ValidUtf8(file));
  made.set_name(name);
  if (!why.empty()) made.set_why(why);
  return made;
}

absl::StatusOr<pb::SurfaceReport> ListSurface(
    Modules& modules, const std::vector<std::string>& files,
    bool only_present) {
  RETURN_IF_ERROR(modules.Load(files));
  pb::SurfaceReport report;
  for (const std::string& file : files) {
    if (const SyntaxFault& fault = modules.outline(file).fault; fault.line > 0)
      return SyntaxProblem(file, fault);
    for (const Symbol& symbol : PublicSymbols(modules, file)) {
      if (!symbol.shown_at &&
          (!only_present || symbol.presence == Presence::kPresent))
        *report.add_names() = MakePublicName(file, symbol.name);
    }
  }
  RETURN_IF_ERROR(modules.status());
  return report;
}

std::string SnapshotText(const pb::SurfaceReport& surface, bool with_files) {
  std::string text;
  for (const pb::PublicName& it : surface.names()) {
    if (with_files) absl::StrAppend(&text, PrintableLine(it.file()), "::");
    absl::StrAppend(&text, it.name(), "\n");
  }
  return text;
}

absl::StatusOr<std::vector<pb::PublicName>> ParseSnapshot(
    const std::string& title, absl::string_view text,
    const std::string& only_file) {
  static const RE2 kLine(
      R"((?:([^\r]+\.py)::)?((?:\w|[^\x00-\x7f])+(?:\.(?:\w|[^\x00-\x7f])+)*))");
  std::vector<pb::PublicName> names;
  int number = 0;
  for (const absl::string_view raw : absl::StrSplit(text, '\n')) {
    ++number;
    std::string line(absl::StripAsciiWhitespace(raw));
    if (line.empty() || line.front() == '#') continue;
    std::string file;
    std::string name;
    const bool read = RE2::FullMatch(line, kLine, &file, &name);
    if (!read || (file.empty() && only_file.empty())) {
      return Problem(
          absl::StrCat("cannot read ", title, ", line ", number),
          absl::StrCat("'", Abridge(PrintableLine(line), 200),
                       read ? "' does not say of which file it is"
                            : "' is not FILE.py::NAME"),
          read ? "name that one file, or save the snapshot with --save"
               : "mend the line, or save the snapshot again with --save");
    }
    names.push_back(MakePublicName(file.empty() ? only_file : file, name));
  }
  if (!names.empty()) return names;
  return Problem("cannot compare with " + title, "it holds no name",
                 "save it again with --save");
}

absl::StatusOr<pb::SurfaceReport> CompareSurface(
    Modules& modules, std::vector<std::string> files,
    const std::vector<pb::PublicName>& snapshot) {
  std::map<std::string, std::optional<std::string>> successors;
  for (const pb::PublicName& it : snapshot) {
    if (successors.contains(it.file())) continue;
    const auto& now = successors[it.file()] = Successor(modules, it.file());
    if (now) files.push_back(*now);
  }
  std::erase_if(files, [&](const auto& it) { return !modules.tree().has(it); });
  std::ranges::sort(files);
  files.erase(std::unique(files.begin(), files.end()), files.end());
  ASSIGN_OR_RETURN(pb::SurfaceReport report,
                   ListSurface(modules, files, /*only_present=*/true));
  std::set<Place> known;
  for (const pb::PublicName& it : snapshot) {
    const std::optional<std::string>& now = successors.at(it.file());
    if (!known.insert({now.value_or(it.file()), it.name()}).second) continue;
    // A snapshot does not say which names were modules.
    const std::optional<std::string> why =
        now ? WhyGone(modules, *now, {.name = it.name(), .is_module = true})
            : "";
    if (why)
      *report.add_removed_symbols() =
          MakePublicName(it.file(), it.name(), *why);
  }
  for (const pb::PublicName& it : report.names()) {
    if (!known.contains({it.file(), it.name()}))
      *report.add_added_symbols() = it;
  }
  RETURN_IF_ERROR(modules.status());
  return report;
}

}  // namespace reprise
