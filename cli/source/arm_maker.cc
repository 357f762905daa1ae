#include "cli/source/arm_maker.h"

#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "cli/source/ignored.h"
#include "cli/source/python_project.h"
#include "cli/source/suite_project.h"
#include "common/base/selector.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/config/suite.h"
#include "common/process/signals.h"

namespace reprise {
namespace {

bool IsTestFile(const std::string& path, bool of_suites) {
  static const RE2 kOfSuites(
      R"((^|/)(__tests__|__snapshots__|testdata)/|_test\.go$|\.(test|spec)\.[cm]?[jt]sx?$|)"
      R"((_(unit)?tests?|Tests?)\.(cc|cpp|cxx)$|(^|/)test_[^/]*\.(cc|cpp|cxx)$)");
  static const RE2 kPattern(
      R"((^|/)(tests?/|conftest\.py$|test_[^/]*\.py$|[^/]*_test\.py$|tests\.py$)|^testing/)");
  return RE2::PartialMatch(path, kPattern) ||
         (of_suites && RE2::PartialMatch(path, kOfSuites));
}

}  // namespace

absl::StatusOr<ArmMaker> ArmMaker::Take(const UserRepository& repository,
                                        const Settings& settings,
                                        const Path& home, bool remote,
                                        bool with_base) {
  const bool work_tree = !settings.Has("head");
  Revision head{repository.Resolve("HEAD").value_or(""), "work tree"};
  if (!work_tree) {
    ASSIGN_OR_RETURN(head,
                     FindRevision(repository, settings.Text("head"), "--head"));
  }
  std::vector<Revision> revisions = {head};
  if (with_base) {
    ASSIGN_OR_RETURN(const Revision base,
                     FindBase(repository, settings.Text("base"), head.commit));
    revisions.insert(revisions.begin(), base);
  }
  ASSIGN_OR_RETURN(Snapshots snapshots, Snapshots::Make(home, remote));
  ArmMaker maker(repository, settings, std::move(snapshots), remote);
  if (with_base) RETURN_IF_ERROR(maker.Add("base", revisions.front(), false));
  RETURN_IF_ERROR(maker.Add("head", head, work_tree));
  return maker;
}

absl::StatusOr<ArmMaker> ArmMaker::Of(const UserRepository& repository,
                                      const Settings& settings,
                                      const Path& home, bool remote,
                                      const std::vector<Revision>& revisions) {
  ASSIGN_OR_RETURN(Snapshots snapshots, Snapshots::Make(home, remote));
  ArmMaker maker(repository, settings, std::move(snapshots), remote);
  RETURN_IF_ERROR(maker.Add("good", revisions.front(), false));
  RETURN_IF_ERROR(maker.Add("bad", revisions.back(), false));
  maker.between_.assign(revisions.begin() + 1, revisions.end() - 1);
  return maker;
}

absl::Status ArmMaker::Add(const std::string& name, const Revision& revision,
                           bool work_tree) {
  pb::Arm& arm = arms_.emplace_back();
  arm.set_name(name);
  arm.set_label(revision.label);
  ASSIGN_OR_RETURN(*arm.mutable_source(),
                   snapshots_.Take(repository_, revision.commit, work_tree));
  ASSIGN_OR_RETURN(TreeFiles files, snapshots_.FilesOf(arm.source().tree()));
  files_.push_back(std::move(files));
  return absl::OkStatus();
}

bool ArmMaker::Has(const std::string& path) const {
  return std::ranges::any_of(files_, [&](const TreeFiles& files) {
    if (path == "." || files.Has(path) || files.HasFolder(path)) return true;
    // What lies behind a symbolic link shows only in a checkout.
    for (absl::string_view above = FolderOf(path); !above.empty();
         above = FolderOf(above)) {
      if (files.Has(std::string(above))) return true;
    }
    return false;
  });
}

absl::Status ArmMaker::Change(size_t arm,
                              const std::vector<TreeEntry>& changes) {
  if (changes.empty()) return absl::OkStatus();
  pb::Source& source = *arms_[arm].mutable_source();
  ASSIGN_OR_RETURN(*source.mutable_tree(),
                   store().Edit(source.tree(), changes));
  ASSIGN_OR_RETURN(files_[arm], TreeFiles::Of(store(), source.tree()));
  return absl::OkStatus();
}

absl::Status ArmMaker::TakeTestsFromHead(const pb::SweepSpec& spec,
                                         size_t arm) {
  std::set<std::string> named;
  for (const std::string& selector : spec.selectors())
    named.emplace(FileOf(selector));
  const TreeFiles& base = files_[arm];
  const TreeFiles& head = files_[1];
  const auto is_test = [&](const std::string& path) {
    // A Rust file holds the code as well as its tests.
    return IsTestFile(path, !spec.execution().suites().empty()) ||
           (named.contains(path) && !absl::EndsWith(path, ".rs"));
  };
  std::vector<TreeEntry> changes;
  for (const auto& [path, entry] : base.all()) {
    if (!head.Has(path) && is_test(path)) changes.push_back({path});
  }
  for (const auto& [path, entry] : head.all()) {
    if (!(base.Has(path) && base.all().at(path) == entry) && is_test(path))
      changes.push_back(entry);
  }
  *arms_[arm].mutable_label() += " with head's tests";
  return Change(arm, changes);
}

absl::Status ArmMaker::AddIgnoredFiles(
    const pb::SweepSpec& spec, const std::vector<std::string>& included) {
  ASSIGN_OR_RETURN(const IgnoredFiles ignored,
                   FindIgnoredFiles(repository_, snapshots_.submodules(),
                                    {remote_, !spec.execution().build().empty(),
                                     included, MayUsePython(spec.execution()),
                                     UsesRunner(spec.execution(), "cargo")}));
  if (!ignored.derived.empty()) {
    Oid tree = arms_.back().source().tree();
    if (settings_.Has("head") || arms_.back().name() != "head") {
      ASSIGN_OR_RETURN(
          const pb::Source source,
          snapshots_.Take(repository_, repository_.Resolve("HEAD").value_or(""),
                          true));
      tree = source.tree();
    }
    ASSIGN_OR_RETURN(const TreeFiles work_tree, TreeFiles::Of(store(), tree));
    for (size_t arm = 0; arm < arms_.size(); ++arm) {
      RETURN_IF_ERROR(CheckDerivedFiles(ignored, repository_.root(), work_tree,
                                        files_[arm], arms_[arm].name()));
    }
  }
  for (const std::string& path : ignored.along) {
    if (files_.back().Has(path)) continue;
    ASSIGN_OR_RETURN(ignored_entries_.emplace_back(),
                     snapshots_.StoreFile(repository_.root() / path, path));
    ignored_files_.insert(ValidUtf8(path));
  }
  return absl::OkStatus();
}

void ArmMaker::AddDependencyFolders(pb::SweepSpec& spec) const {
  pb::Execution& execution = *spec.mutable_execution();
  for (const std::string& folder :
       DependencyFolders(head_files(), repository_.root(), execution)) {
    execution.add_dependency_folders(folder);
  }
  const std::string lock =
      ChangedLockFile(base_files(), head_files(), execution);
  if (lock.empty() || settings_.Has("setup")) return;
  spec.add_notes(ValidUtf8(absl::StrCat(
      "The trees differ in ", lock,
      ", but both ran with the packages that are installed here. To give each "
      "its own, use --setup 'npm ci' or the like.")));
}

absl::Status ArmMaker::AddIgnoredTo(size_t arm) {
  std::vector<TreeEntry> changes = ignored_entries_;
  // A generated module does not bring back a package that only the other arm
  // has.
  std::erase_if(changes, [&](const TreeEntry& entry) {
    const std::string folder(FolderOf(entry.name));
    return files_[arm].Has(entry.name) ||
           (!files_[arm].HasFolder(folder) && Has(folder));
  });
  return Change(arm, changes);
}

void ArmMaker::Describe(const pb::SweepSpec& spec, const NamedPaths& named,
                        const TreeFiles& files, pb::Arm& arm) const {
  const pb::Execution& execution = spec.execution();
  for (const std::string& path : named.import_roots) {
    arm.add_import_roots()->set_path(path);
  }
  std::set<std::string> focus = {execution.directory()};
  for (const std::string& selector : spec.selectors()) {
    const std::string path(FileOf(selector));
    focus.emplace(files.Has(path) ? FolderOf(path)
                                  : absl::StripPrefix(path, "."));
  }
  if (MayUsePython(execution)) {
    for (pb::ImportRoot& root : FindImportRoots(files, focus))
      *arm.add_import_roots() = std::move(root);
  }

  std::vector<std::string> steps = {settings_.Text("setup")};
  if (remote_ && !settings_.Has("setup")) {
    steps = {NodeSetup(files, execution)};
    if (MayUsePython(execution)) {
      steps.push_back(DefaultSetup(files, execution.directory(),
                                   UsesRunner(execution, "pytest")));
    }
    std::erase(steps, "");
  }
  const std::string shell = absl::StrJoin(steps, " && ");
  if (shell.empty()) return;
  arm.mutable_setup()->set_shell(shell);
  arm.mutable_setup()->set_inputs(
      SetupInputs(files, shell, named.setup_inputs));
}

absl::Status ArmMaker::Finish(size_t arm, const NamedPaths& named,
                              pb::SweepSpec& spec) {
  RETURN_IF_ERROR(AddIgnoredTo(arm));
  // pytest can be asked for tests outside a folder that only one tree has.
  const std::string& directory = spec.execution().directory();
  if (UsesRunner(spec.execution(), "pytest") &&
      !files_[arm].HasFolder(directory) && !files_[arm].Has(directory)) {
    ASSIGN_OR_RETURN(const Oid empty,
                     store().Write(ObjectStore::Kind::kTree, ""));
    RETURN_IF_ERROR(Change(arm, {{directory, TreeEntry::kTree, empty}}));
  }
  Describe(spec, named, files_[arm],
           *spec.mutable_execution()->add_arms() = arms_[arm]);
  return absl::OkStatus();
}

absl::Status ArmMaker::AddTo(pb::SweepSpec& spec, const NamedPaths& named) {
  ASSIGN_OR_RETURN(const std::string tests_from,
                   settings_.Choice("tests-from", {"each", "head"}));
  const bool from_head = tests_from == "head" && arms_.size() > 1;
  if (from_head) RETURN_IF_ERROR(TakeTestsFromHead(spec, 0));
  NarrowSuites(spec);
  if (!remote_) AddDependencyFolders(spec);
  RETURN_IF_ERROR(AddIgnoredFiles(spec, named.include));
  RETURN_IF_ERROR(Finish(0, named, spec));
  const auto& newest = arms_.back().source().history();
  std::set<Oid> history(newest.begin(), newest.end());
  for (const Revision& revision : between_) {
    if (Interrupts() > 0) return absl::CancelledError("interrupted");
    RETURN_IF_ERROR(Add("commit", revision, false));
    arms_[2].set_probe(true);
    // The objects of all arms travel together, so one of them may name each.
    auto& own = *arms_[2].mutable_source()->mutable_history();
    own.erase(std::remove_if(
                  own.begin(), own.end(),
                  [&](const Oid& it) { return !history.insert(it).second; }),
              own.end());
    if (from_head) RETURN_IF_ERROR(TakeTestsFromHead(spec, 2));
    RETURN_IF_ERROR(Finish(2, named, spec));
    arms_.pop_back();
    files_.pop_back();
  }
  if (arms_.size() > 1) RETURN_IF_ERROR(Finish(1, named, spec));
  spec.mutable_notes()->Add(snapshots_.notes().begin(),
                            snapshots_.notes().end());
  if (arms_.size() > 1 &&
      arms_.front().source().tree() == arms_.back().source().tree()) {
    spec.add_notes(
        "Base and head have the same files. To compare with an earlier commit, "
        "use --base.");
  }
  return absl::OkStatus();
}

}  // namespace reprise
