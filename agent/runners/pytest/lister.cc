#include "agent/runners/pytest/lister.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "agent/runners/pytest/collected.h"
#include "common/base/limits.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

using Request = pb::PytestRequest;

// A folder with more files than this is given back, for several slots to list.
constexpr size_t kFilesToListAtOnce = 4;
constexpr int kUsageError = 4;

// What is wanted of one file. pytest collects a file that it is given by name
// more readily than one that it finds, so a search passes on what it learnt.
struct Wanted {
  std::vector<std::string> selectors;
  // The arms that have the file, but whose settings leave it out.
  std::set<uint32_t> ignoring;
  bool doctests_only = false;
};

class Lister {
 public:
  Lister(Workspace& workspace, Sessions& sessions, Arms arms)
      : workspace_(workspace), sessions_(sessions), arms_(arms) {}

  absl::StatusOr<pb::Listing> List(std::span<const std::string> selectors) {
    std::map<std::string, Wanted> by_file;
    std::vector<std::string> named;
    for (const std::string& selector : selectors) {
      const std::string path(FileOf(selector));
      if (std::ranges::none_of(
              arms_, [&](uint32_t arm) { return Has(arm, path, true); })) {
        named.push_back(selector);
        continue;
      }
      ASSIGN_OR_RETURN(const auto files, Search(path));
      for (const auto& [file, wanted] : files) {
        if (files.size() > kFilesToListAtOnce && wanted.ignoring.empty() &&
            !wanted.doctests_only) {
          listing_.add_further(file);
        } else {
          by_file[file] = wanted;
        }
      }
    }
    for (const std::string& selector : named) {
      by_file[std::string(FileOf(selector))].selectors.push_back(selector);
    }
    for (const auto& [file, wanted] : by_file) {
      RETURN_IF_ERROR(ListFile(file, wanted));
      if (static_cast<size_t>(listing_.tests_size()) > kMaxTests) break;
    }
    for (const uint32_t arm : arms_) RETURN_IF_ERROR(sessions_.Close(arm));
    return std::move(listing_);
  }

 private:
  bool Has(uint32_t arm, const std::string& path, bool as_folder) const {
    const Stage& stage = workspace_.stage(arm);
    return IsFolder(stage.directory()) && Exists(stage.root() / path) &&
           IsFolder(stage.root() / path) == as_folder;
  }

  static std::optional<std::string> UsageError(const Answer& answer) {
    if (answer.reply || !answer.wait_status ||
        ExitStatus(*answer.wait_status) != kUsageError) {
      return std::nullopt;
    }
    return answer.output;
  }

  static absl::Status Rejected(const std::string& output) {
    return Problem("pytest does not start", Abridge(output, 4'000),
                   "check its options and settings, and that --python has the "
                   "project's plugins",
                   absl::StatusCode::kFailedPrecondition);
  }

  absl::StatusOr<std::map<std::string, Wanted>> Search(
      const std::string& folder) {
    std::map<std::string, Wanted> files;
    std::map<uint32_t, std::set<std::string>> seen;
    std::map<std::string, pb::Test> unsearched;
    std::optional<std::string> usage_error;
    for (const uint32_t arm : arms_) {
      if (!Has(arm, folder, true)) continue;
      RETURN_IF_ERROR(sessions_.Close(arm));
      Request request = sessions_.NewRequest(Request::FIND, arm, folder);
      sessions_.AddCommandLine(arm, folder, request);
      ASSIGN_OR_RETURN(const Answer answer,
                       sessions_.interpreters().Ask(arm, request));
      RETURN_IF_ERROR(Tidy(arm));
      if (UsageError(answer)) usage_error = UsageError(answer);
      pb::PytestReply reply = answer.reply.value_or(pb::PytestReply());
      for (const std::string& file : reply.files())
        files.try_emplace(file, Wanted{{file}, {}, true});
      for (const std::string& file : reply.test_files())
        files[file].doctests_only = false;
      seen[arm].insert_range(reply.files());
      if (reply.unsearched().empty() &&
          (!answer.reply || reply.outcome() != pb::Run::NO_OUTCOME)) {
        reply.add_unsearched(folder.empty() ? "." : folder);
      }
      for (const std::string& path : reply.unsearched()) {
        unsearched[path].add_arms(arm);
        seen[arm].insert(path);
      }
    }
    if (files.empty() && usage_error) return Rejected(*usage_error);
    for (const auto& [arm, paths] : seen) {
      const Selection reached(paths);
      for (auto& [file, wanted] : files) {
        if (!reached.Has(file) && Has(arm, file, false))
          wanted.ignoring.insert(arm);
      }
    }
    // A folder in which no arm finds files stands as a test, so that it is
    // seen.
    for (auto& [path, test] : unsearched) {
      if (std::ranges::any_of(files, [&](const auto& file) {
            return Selects(path, file.first);
          }))
        continue;
      test.set_name(path);
      test.set_file(path);
      *listing_.add_tests() = test;
    }
    return files;
  }

  absl::Status Tidy(uint32_t arm) {
    sessions_.interpreters().KillStrays();
    return workspace_.stage(arm).Reset().status();
  }

  absl::StatusOr<Answer> Collect(uint32_t arm, const std::string& file,
                                 int attempt, bool doctests_only = false) {
    Request request = sessions_.NewRequest(Request::LIST, arm,
                                           absl::StrCat(file, "::", attempt));
    request.set_doctests_only(doctests_only);
    ASSIGN_OR_RETURN(const bool shared, ShareSession(arm, file, attempt));
    if (!shared) sessions_.AddCommandLine(arm, file, request);
    ASSIGN_OR_RETURN(Answer answer, sessions_.interpreters().Ask(arm, request));
    RETURN_IF_ERROR(Tidy(arm));
    return answer;
  }

  // Opens a session for the file's folder, unless one cannot serve several
  // files.
  absl::StatusOr<bool> ShareSession(uint32_t arm, const std::string& file,
                                    int attempt) {
    const std::string folder(FolderOf(file));
    if (attempt == 0 && !unshared_.contains(folder)) {
      ASSIGN_OR_RETURN(const std::optional<Answer> opened,
                       sessions_.Open(arm, file));
      if (!opened) return true;
      ASSIGN_OR_RETURN(const std::string hazard,
                       sessions_.Inspect(arm, *opened));
      if (opened->ready() && hazard.empty()) return true;
      unshared_.insert(folder);
    }
    for (const uint32_t each : arms_) RETURN_IF_ERROR(sessions_.Close(each));
    return false;
  }

  // Cases whose ids change from one collection to the next are named by their
  // place, so that the arms' cases can be paired.
  absl::Status SettleNames(const std::string& file,
                           std::map<uint32_t, Collected>& by_arm) {
    const auto& [arm, first] = *by_arm.begin();
    if (first.Renamed(by_arm.rbegin()->second).empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Answer again, Collect(arm, file, 1));
    for (const std::string& function :
         first.Renamed(Collected(file, again.reply))) {
      for (auto& [each, collected] : by_arm) collected.NameByPlace(function);
    }
    return absl::OkStatus();
  }

  absl::Status ListFile(const std::string& file, const Wanted& wanted) {
    std::map<uint32_t, Collected> by_arm;
    std::set<std::string> contents;
    std::vector<std::string> usage_errors;
    for (const uint32_t arm : arms_) {
      if (!Has(arm, file, false) || wanted.ignoring.contains(arm)) continue;
      ASSIGN_OR_RETURN(const Answer answer,
                       Collect(arm, file, 0, wanted.doctests_only));
      if (const auto error = UsageError(answer)) usage_errors.push_back(*error);
      const Collected& collected =
          by_arm.try_emplace(arm, file, answer.reply).first->second;
      ASSIGN_OR_RETURN(const auto entry,
                       workspace_.context().store.Find(
                           workspace_.stage(arm).arm().source().tree(), file));
      contents.insert(
          absl::StrCat(entry ? entry->oid : "", collected.CountCases()));
    }
    if (by_arm.empty()) return absl::OkStatus();
    if (usage_errors.size() == by_arm.size())
      return Rejected(usage_errors.back());
    RETURN_IF_ERROR(SettleNames(file, by_arm));
    for (pb::Test& test : Merge(by_arm, wanted.selectors)) {
      test.set_file(file);
      test.set_file_unchanged(contents.size() == 1 &&
                              by_arm.size() == arms_.size());
      *listing_.add_tests() = std::move(test);
    }
    return absl::OkStatus();
  }

  Workspace& workspace_;
  Sessions& sessions_;
  Arms arms_;
  pb::Listing listing_;
  std::set<std::string> unshared_;
};

}  // namespace

absl::StatusOr<pb::Listing> ListPytest(Workspace& workspace, Sessions& sessions,
                                       std::span<const std::string> selectors,
                                       Arms arms) {
  return Lister(workspace, sessions, arms).List(selectors);
}

}  // namespace reprise
