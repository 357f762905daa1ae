#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/source/snapshots.h"
#include "cli/source/tree_files.h"
#include "common/config/settings.h"
#include "proto/spec.pb.h"

namespace reprise {

// From the settings of the same names; relative to the root.
struct NamedPaths {
  std::vector<std::string> include;
  std::vector<std::string> import_roots;
  std::vector<std::string> setup_inputs;
};

// Makes the arms of a sweep from the user's checkout.
class ArmMaker {
 public:
  // Head, and before it base if `with_base`.
  static absl::StatusOr<ArmMaker> Take(const UserRepository& repository,
                                       const Settings& settings,
                                       const Path& home, bool remote,
                                       bool with_base);

  // Good, the commits between, and bad.
  static absl::StatusOr<ArmMaker> Of(const UserRepository& repository,
                                     const Settings& settings, const Path& home,
                                     bool remote,
                                     const std::vector<Revision>& revisions);

  // Of the first arm, and of the last.
  const TreeFiles& base_files() const { return files_.front(); }
  const TreeFiles& head_files() const { return files_.back(); }
  const std::vector<pb::Arm>& arms() const { return arms_; }

  // Whether any arm has this file or folder.
  bool Has(const std::string& path) const;

  // Adds the arms to `spec`, whose selectors, runner and build are set: with
  // the ignored files that they need, their import roots and their setup.
  absl::Status AddTo(pb::SweepSpec& spec, const NamedPaths& named);

  ObjectStore& store() { return snapshots_.store(); }
  const std::set<std::string>& ignored_files() const { return ignored_files_; }

 private:
  ArmMaker(const UserRepository& repository, const Settings& settings,
           Snapshots snapshots, bool remote)
      : repository_(repository),
        settings_(settings),
        snapshots_(std::move(snapshots)),
        remote_(remote) {}

  absl::Status Add(const std::string& name, const Revision& revision,
                   bool work_tree);
  absl::Status Finish(size_t arm, const NamedPaths& named, pb::SweepSpec& spec);
  absl::Status Change(size_t arm, const std::vector<TreeEntry>& changes);
  absl::Status TakeTestsFromHead(const pb::SweepSpec& spec, size_t arm);
  void AddDependencyFolders(pb::SweepSpec& spec) const;
  absl::Status AddIgnoredTo(size_t arm);
  absl::Status AddIgnoredFiles(const pb::SweepSpec& spec,
                               const std::vector<std::string>& included);
  void Describe(const pb::SweepSpec& spec, const NamedPaths& named,
                const TreeFiles& files, pb::Arm& arm) const;

  const UserRepository& repository_;
  const Settings& settings_;
  Snapshots snapshots_;
  bool remote_;
  std::vector<pb::Arm> arms_;
  std::vector<TreeFiles> files_;  // Of each arm.
  // Arms between the first and the last. Their files are read one arm at a
  // time.
  std::vector<Revision> between_;
  std::vector<TreeEntry> ignored_entries_;
  std::set<std::string> ignored_files_;
};

}  // namespace reprise
