#include "coordinator/nightly/launcher.h"

#include <unistd.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "common/base/status.h"
#include "common/base/text.h"
#include "common/process/limited.h"

namespace reprise {
namespace {

constexpr double kClientSeconds = 3600;
constexpr std::chrono::milliseconds kPollPeriod(500);

absl::StatusOr<Environment> BareEnvironment(const Path& folder) {
  RETURN_IF_ERROR(RemoveAll(folder));
  RETURN_IF_ERROR(MakePrivateFolder(folder / "bin"));
  for (const char* name : {"git", "git-lfs"}) {
    const std::optional<Path> program = FindProgram(name, GetEnv("PATH"), "/");
    if (program &&
        symlink(program->c_str(), (folder / "bin" / name).c_str()) != 0)
      return SystemError(absl::StrCat("link to ", name));
  }
  // Git LFS takes what the clone has. The URL overrides the repository's own.
  if (Exists(folder / "bin/git-lfs")) {
    RETURN_IF_ERROR(ReplaceFile(folder / ".gitconfig",
                                "[filter \"lfs\"]\n"
                                "process = git-lfs filter-process\n"
                                "required = true\n"
                                "[lfs]\n"
                                "url = file:///dev/null\n"));
  }
  return Environment{{"PATH", folder / "bin"},
                     {"HOME", folder},
                     {"TMPDIR", folder},
                     {"REPRISE_HOME", folder / "state"},
                     {"GIT_CONFIG_NOSYSTEM", "1"},
                     {"GIT_ATTR_NOSYSTEM", "1"},
                     {"GIT_ALLOW_PROTOCOL", "none"}};
}

}  // namespace

Launcher::Launcher(Hub& hub, Tokens& tokens, Join self,
                   const pb::StoredSchedule& record, std::stop_token stop)
    : hub_(hub),
      tokens_(tokens),
      self_(std::move(self)),
      patience_seconds_(record.schedule().patience_seconds()),
      stop_(std::move(stop)) {
  token_.set_name(ScheduleTokenName(record.schedule().name(), record.id()));
  token_.set_role(pb::Token::submit);
  token_.add_projects(record.schedule().project());
}

absl::StatusOr<std::string> Launcher::Ask(const Clone& clone,
                                          std::vector<std::string> words,
                                          const std::string& join) const {
  words.insert(words.begin(), ThisProgram());
  ASSIGN_OR_RETURN(Environment environment,
                   BareEnvironment(clone.entry() / "client"));
  environment["REPRISE_JOIN"] = join;
  ASSIGN_OR_RETURN(Finished done,
                   RunLimited({std::move(words), clone.root(), environment}, "",
                              kClientSeconds, stop_));
  if (done.status == 0) return std::move(done.out);
  const absl::string_view error = absl::StripAsciiWhitespace(done.err);
  return absl::InvalidArgumentError(
      error.empty() ? absl::StrCat("the client ended with status ", done.status)
                    : Abridge(absl::StripPrefix(error, "error: "), 4'000));
}

absl::StatusOr<std::string> Launcher::Submit(const Clone& clone,
                                             const std::string& key,
                                             std::vector<std::string> words) {
  token_.set_created(Timestamp(absl::Now()));
  token_.set_expires(Timestamp(absl::Now() + absl::Seconds(kClientSeconds)));
  // A kill may have left the last one.
  RETURN_IF_ERROR(tokens_.Remove(token_.name()));
  Join join = self_;
  ASSIGN_OR_RETURN(join.secret, tokens_.Create(token_));
  const absl::Cleanup remove = [&] {
    tokens_.Remove(token_.name()).IgnoreError();
  };
  words.insert(words.begin() + 1,
               {"--detach", "--key=" + key, "--project=" + token_.projects(0)});
  ASSIGN_OR_RETURN(const std::string id,
                   Ask(clone, std::move(words), join.ToString()));
  return std::string(absl::StripAsciiWhitespace(id));
}

absl::StatusOr<pb::Report> Launcher::Await(const std::string& sweep) {
  pb::Update update;
  for (Instant busy = Clock::now();;) {
    const uint64_t seen = hub_.Reports();
    ASSIGN_OR_RETURN(update, hub_.Call([&](Engine& engine) {
      return engine.Poll(token_, sweep);
    }));
    if (update.has_report()) break;
    const std::string& activity = update.progress().activity();
    if (!absl::StartsWith(activity, "waiting")) busy = Clock::now();
    if (ToSeconds(Clock::now() - busy) > patience_seconds_) {
      const absl::Status why = Problem(
          "no agent took the sweep within " + FormatSeconds(patience_seconds_),
          activity, "look at `reprise fleet status`");
      hub_.Call([&](Engine& engine) { engine.Fail(sweep, why.message()); });
    }
    RETURN_IF_ERROR(Pause(0, stop_));
    hub_.AwaitReport(seen, kPollPeriod);
  }
  pb::Report& report = *update.mutable_report();
  if (report.summary().state() == pb::Summary::finished && !report.has_error())
    return std::move(report);
  return absl::AbortedError(report.has_error() ? report.error()
                                               : "its sweep was cancelled");
}

void Launcher::CancelAll() {
  hub_.Call([&](Engine& engine) {
    const pb::FleetStatus fleet = engine.Fleet(token_);
    for (const pb::FleetStatus::Sweep& sweep : fleet.queue()) {
      if (sweep.submitter() == token_.name())
        engine.Cancel(token_, sweep.id()).IgnoreError();
    }
  });
}

}  // namespace reprise
