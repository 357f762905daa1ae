#include "agent/runners/trace/trace_runner.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/base/limits.h"
#include "common/base/status.h"
#include "common/base/text.h"

namespace reprise {
namespace {

// The start of a file that the run made, and could have made anything of.
std::string ReadLeft(const Path& path) {
  const Fd file(
      open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  std::string content(size_t{1} << 16, '\0');
  const ssize_t size =
      file.valid() ? read(file.get(), content.data(), content.size()) : 0;
  content.resize(std::max<ssize_t>(size, 0));
  return content;
}

class TraceRunner : public Runner {
 public:
  explicit TraceRunner(Workspace& workspace)
      : workspace_(workspace),
        name_(ValidUtf8(absl::StrJoin(workspace.execution().arguments(), ""))) {
  }

  bool NeedsPython() const override { return true; }

  absl::StatusOr<pb::Listing> List(std::span<const std::string> /*selectors*/,
                                   Arms arms) override {
    pb::Listing listing;
    pb::Test& test = *listing.add_tests();
    test.set_name(name_);
    test.mutable_arms()->Assign(arms.begin(), arms.end());
    return listing;
  }

  void BeginRound(const Round& round, Arms /*arms*/) override {
    round_ = round;
  }

  absl::StatusOr<pb::Run> Run(const pb::Test& /*test*/, uint32_t arm) override {
    const Stage& stage = workspace_.stage(arm);
    const Context& context = workspace_.context();
    // Beside the caches, since the code may empty its temporary folder.
    const Path work =
        Path(stage.environment().at("REPRISE_CACHE")) / "reprise-replay";
    RETURN_IF_ERROR(MakePrivateFolder(work));
    Launch launch = stage.NewLaunch(round_.seed, workspace_.sandbox());
    // That of most recordings. For another, the replay starts itself again.
    launch.environment["PYTHONHASHSEED"] = "0";
    launch.environment.erase("REPRISE_HASH_SEED");
    launch.program = stage.executable();
    // The script holds each call to the timeout.
    launch.arguments = {launch.program,
                        context.support / "_reprise_trace_replay.py",
                        stage.root() / kTraceFolder, work,
                        absl::StrCat(workspace_.execution().timeout_seconds())};
    ASSIGN_OR_RETURN(const auto capture, Capture::Open(stage.substitutions()));
    ASSIGN_OR_RETURN(const auto done,
                     workspace_.supervisor().Complete(std::move(launch),
                                                      *capture, kMaxSeconds));

    std::vector<std::string> verdict = absl::StrSplit(
        Normaliser(stage.substitutions())
            .Feed(ValidUtf8(ReadLeft(work / "verdict")), /*last=*/true),
        absl::MaxSplits('\n', 2));
    verdict.resize(3);
    const std::string& kind = verdict[0];
    pb::Run run;
    run.set_wall_seconds(done.wall_seconds);
    if (done.exit) {
      run.set_cpu_seconds(done.exit->cpu_seconds);
      run.set_peak_memory_bytes(done.exit->peak_memory_bytes);
    }
    pb::Output& output = *run.mutable_output();
    if (kind == "malformed") {
      return Problem("cannot replay " + name_, verdict[1],
                     "restore it, or record it again from the code as it was "
                     "before the refactor");
    }
    if (kind == "unfit") {
      return Problem("cannot replay " + name_,
                     context.Redact(absl::StrCat(verdict[1], "\n", verdict[2])),
                     "mend the import; for a dependency, name the project's "
                     "Python with --python, or install it with --setup",
                     absl::StatusCode::kFailedPrecondition);
    }
    if (kind == "same") {
      run.set_outcome(pb::Run::PASSED);
    } else if (kind == "differs") {
      run.set_outcome(pb::Run::FAILED);
      run.set_exit_status(1);
      output.set_summary(verdict[1]);
      output.set_text(verdict[2]);
    } else if (!done.exit) {
      FailByEnding(std::nullopt, kMaxSeconds, run);
    } else {
      RETURN_IF_ERROR(context.CheckBlame(ExitStatus(done.exit->wait_status),
                                         done.output.text));
      return Problem("the replay of " + name_ + " gave no result",
                     Abridge(context.Redact(done.output.text), 2'000),
                     "name a Python 3.9 or later with --python",
                     absl::StatusCode::kFailedPrecondition);
    }
    run.set_fingerprint(
        DigestPrefix(Sha256Of(output.summary() + output.text())));
    return run;
  }

 private:
  Workspace& workspace_;
  std::string name_;
  Round round_;
};

}  // namespace

std::unique_ptr<Runner> MakeTraceRunner(Workspace& workspace) {
  return std::make_unique<TraceRunner>(workspace);
}

}  // namespace reprise
