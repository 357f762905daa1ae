#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "agent/runners/pytest/libraries.h"
#include "agent/runners/runner.h"
#include "proto/pytest.pb.h"

namespace reprise {

// What came of one request.
struct Answer {
  // READY or OUTCOME, if the process said either.
  std::optional<pb::PytestReply> reply;
  // How it ended. Absent if it is ready for requests, or did not end in time.
  std::optional<int> wait_status;
  uint64_t peak_memory_bytes = 0;
  std::string output;

  bool spoiled() const { return reply && reply->spoiled(); }
  bool ready() const {
    return reply && reply->kind() == pb::PytestReply::READY;
  }
};

// The pytest processes of one round: for each arm, the stack that
// proto/pytest.proto describes. They start when first asked, and again after a
// timeout or a crash has taken them down.
class Interpreters {
 public:
  explicit Interpreters(Workspace& workspace) : workspace_(workspace) {}
  ~Interpreters() { Kill(); }

  void BeginRound(uint32_t seed, Arms arms);

  // Whether the round's arms have the same Python, packages and conditions.
  bool alike() const;

  // Modules for interpreters to import before they enter an arm. If that goes
  // wrong once, they start again, and from then on import none.
  void SetPreload(Preload preload) { preload_ = std::move(preload); }

  // How many processes stand on the arm's interpreter: 1 is a session, and 2 a
  // collected file.
  uint32_t depth(uint32_t arm) const;

  // Asks the innermost process of `arm`.
  absl::StatusOr<Answer> Ask(uint32_t arm, const pb::PytestRequest& request);

  // Asks a new interpreter, which forks nothing. No other process may be
  // running.
  absl::StatusOr<Answer> AskFresh(uint32_t arm,
                                  const pb::PytestRequest& request);

  // Lets the process of a SEQUENCE request run its next test.
  absl::StatusOr<Answer> Continue(uint32_t arm);
  // Lets the processes above the depth `target` end in their own way.
  absl::Status LeaveTo(uint32_t arm, uint32_t target);

  // Ends the processes that tests left behind. True if there were any.
  bool KillStrays() const { return Supervisor::KillAll(roots_); }

  void Kill();

 private:
  struct Line {
    Fd socket;
    std::unique_ptr<Capture> capture;
    pid_t child = 0;  // Set where the line's first process is the slot's child.
    uint32_t depth = 0;
    std::vector<pid_t> servers;  // By depth.
    std::string unread;
  };

  absl::Status Launch(Arms arms, bool fresh);
  // Gives the answer of an interpreter that did not come up.
  absl::StatusOr<std::optional<Answer>> Start(Arms arms);
  absl::StatusOr<Answer> Exchange(Line& line, const pb::PytestRequest& request,
                                  uint32_t answering_depth);
  absl::Status DumpStack(Line& line);

  Workspace& workspace_;
  uint32_t seed_ = 1;
  std::vector<uint32_t> arms_;
  std::map<uint32_t, Line> lines_;
  std::set<pid_t> roots_;
  // An arm has its own version of something that pytest imports.
  bool apart_ = false;
  Preload preload_;
  bool spoiled_ = false;
};

}  // namespace reprise
