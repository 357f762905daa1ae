#include "cli/review/freezes.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "review/freeze/day.h"
#include "review/freeze/freeze_file.h"

namespace reprise {
namespace {

using Values = std::map<std::string, std::string>;
using Freezes = std::vector<pb::Freeze>;

absl::StatusOr<Freezes> FreezesIn(const TreeFiles& tree) {
  const std::string text = tree.Read(kFreezeFile);
  if (text.size() > kMaxUserFileBytes) {
    return Problem(absl::StrCat("cannot read ", kFreezeFile),
                   "it is larger than the limit of 10 MiB", "shorten it");
  }
  ASSIGN_OR_RETURN(Freezes freezes, ParseFreezes(text, Today()));
  const auto read = [&](const std::string& path) -> std::optional<std::string> {
    if (!tree.Has(path) && !tree.HasFolder(path)) return std::nullopt;
    return tree.Read(path);
  };
  for (pb::Freeze& freeze : freezes)
    freeze.set_test_gone(IsGone(freeze.test(), read));
  return freezes;
}

Values ValuesOf(const Freezes& freezes) {
  Values values;
  for (const pb::Freeze& freeze : freezes) {
    const auto fields = FieldsOf(freeze);
    values["the freeze of " + freeze.test()] = absl::StrJoin(
        fields.begin() + 1, fields.end(), ", ", absl::PairFormatter(" "));
  }
  return values;
}

Values SettingsIn(const TreeFiles& tree) {
  Values values;
  for (const auto& [key, entry] :
       ParseToml(tree.Read("reprise.toml")).value_or(Toml())) {
    if (!entry.is_nested) values[key] = absl::StrJoin(entry.values, ", ");
  }
  return values;
}

void AddEdits(const std::string& file, const Values& base, const Values& head,
              pb::Review& review) {
  const auto add = [&](const auto&... words) {
    review.add_edits(ValidUtf8(absl::StrCat(file, ": ", words...)));
  };
  for (const auto& [name, value] : head) {
    if (!base.contains(name)) {
      add("adds ", name, " (", value, ")");
    } else if (base.at(name) != value) {
      add("changes ", name, " from (", base.at(name), ") to (", value, ")");
    }
  }
  for (const auto& [name, value] : base) {
    if (!head.contains(name)) add("removes ", name);
  }
}

}  // namespace

absl::StatusOr<std::string> ReadFreezeFile(const Path& root) {
  if (Exists(root / kFreezeFile)) return ReadUserFile(root / kFreezeFile);
  if (!Exists(root / "timing_freeze.yml")) return std::string();
  return Problem("timing_freeze.yml would not be read", "",
                 absl::StrCat("rename it to ", kFreezeFile));
}

absl::StatusOr<std::vector<pb::Freeze>> ReadFreezes(const Path& root) {
  ASSIGN_OR_RETURN(const std::string text, ReadFreezeFile(root));
  ASSIGN_OR_RETURN(Freezes freezes, ParseFreezes(text, Today()));
  const auto read = [&](const std::string& path) -> std::optional<std::string> {
    if (!Exists(root / path)) return std::nullopt;
    if (!is_regular_file(root / path)) return "";
    return ReadFile(root / path).value_or("");
  };
  for (pb::Freeze& freeze : freezes)
    freeze.set_test_gone(IsGone(freeze.test(), read));
  return freezes;
}

absl::Status AddFreezes(const Settings& settings, Submission& submission) {
  const TreeFiles& base = submission.arms().base_files();
  const TreeFiles& head = submission.arms().head_files();
  ASSIGN_OR_RETURN(const Freezes freezes,
                   settings.Has("head")
                       ? FreezesIn(head)
                       : ReadFreezes(submission.repository().root()));
  pb::Review& review = *submission.spec().mutable_review();
  review.mutable_freezes()->Assign(freezes.begin(), freezes.end());
  if (base.Read(kFreezeFile) != head.Read(kFreezeFile)) {
    // The change may be what mends the file.
    AddEdits(kFreezeFile, ValuesOf(FreezesIn(base).value_or(Freezes())),
             ValuesOf(freezes), review);
  }
  AddEdits("reprise.toml", SettingsIn(base), SettingsIn(head), review);
  return absl::OkStatus();
}

}  // namespace reprise
