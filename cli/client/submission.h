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

  // Takes the snapshots, for a command that looks at them before AddArms. With
  // `revisions`, those are the arms.
  absl::Status TakeTrees(const std::vector<Revision>& revisions = {});
  // Adds the invocation's operands to the selectors, and then the arms. Call it
  // once the command's own settings are checked.
  absl::Status AddArms();

  // These need trees, and `arms` needs them taken and not yet submitted.
  const UserRepository& repository() const { return *repository_; }
  ArmMaker& arms() { return *arms_; }
  // The runs are made on other machines.
  bool remote() const { return fleet_ || !local_.ssh.empty(); }
  // The coordinator that the sweep goes to. It starts when first asked for.
  absl::StatusOr<Client*> client();

  pb::SweepSpec& spec() { return spec_; }

  // Submits the specification and prints what comes of it. Gives the exit
  // status.
  absl::StatusOr<int> Run();
  // Submits it and waits for its report, whatever --detach and --dry-run say.
  absl::StatusOr<pb::Report> Execute();

 private:
  Submission(Invocation& invocation, Trees trees)
      : invocation_(invocation), trees_(trees) {}
  absl::StatusOr<std::vector<std::string>> Resolve(
      const std::vector<std::string>& selectors, bool from_root,
      bool on_disk) const;
  absl::StatusOr<int> Preview();
  absl::StatusOr<std::string> Submit();
  ObjectStore& store();

  Invocation& invocation_;
  Trees trees_;
  std::optional<Join> fleet_;
  Client::Local local_;
  std::unique_ptr<UserRepository> repository_;
  std::unique_ptr<ArmMaker> arms_;
  std::unique_ptr<Snapshots> no_trees_;
  pb::SweepSpec spec_;
  std::unique_ptr<Client> client_;
};

}  // namespace reprise
