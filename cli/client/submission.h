#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "cli/client/client.h"
#include "cli/command.h"
#include "cli/source/arm_maker.h"
#include "proto/spec.pb.h"

namespace reprise {

// The way of every command that runs tests: from settings and a checkout to a
// specification, and from that to a printed report.
class Submission {
 public:
  enum class Trees { kNone, kHead, kBaseAndHead };

  // Reads reprise.toml into the invocation's settings, unless no tree is
  // needed.
  static absl::StatusOr<std::unique_ptr<Submission>> Begin(
      Invocation& invocation, Trees trees);

  // Takes the snapshots. Call it once the command's own settings are checked.
  absl::Status AddArms();

  pb::SweepSpec& spec() { return spec_; }

  // Submits the specification and prints what comes of it. Gives the exit
  // status.
  absl::StatusOr<int> Run();

 private:
  Submission(Invocation& invocation, Trees trees)
      : invocation_(invocation), trees_(trees) {}
  absl::StatusOr<std::vector<std::string>> Resolve(
      const std::vector<std::string>& selectors, bool from_root,
      bool on_disk) const;
  absl::StatusOr<int> Preview();
  ObjectStore& store();

  Invocation& invocation_;
  Trees trees_;
  std::optional<Join> fleet_;
  Client::Local local_;
  std::unique_ptr<UserRepository> repository_;
  std::unique_ptr<ArmMaker> arms_;
  std::unique_ptr<Snapshots> no_trees_;
  pb::SweepSpec spec_;
};

}  // namespace reprise
