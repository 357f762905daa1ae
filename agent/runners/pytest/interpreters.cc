#include "agent/runners/pytest/interpreters.h"

#include <google/protobuf/util/json_util.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/exec/descendants.h"
#include "common/base/status.h"

namespace reprise {
namespace {

namespace json = google::protobuf::util;
using Reply = pb::PytestReply;
using Request = pb::PytestRequest;

// The server's exit status for a Python that it cannot use.
constexpr int kNoPytest = 97;
// How long a process may take to end once it has answered.
constexpr double kGraceSeconds = 5;
// Added to the timeout for starting an interpreter, and for any other step that
// is more than the test itself.
constexpr double kInterpreterSeconds = 60;
constexpr double kImportSeconds = 4;
constexpr size_t kMaxReplyBytes = 64 << 20;

void Send(int socket, const Request& request) {
  json::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string text;
  std::ignore = json::MessageToJsonString(request, &text, options);
  WriteAll(socket, text + "\n").IgnoreError();  // The reader finds a dead line.
}

// Takes one reply off `unread`, if a whole one is there.
std::optional<Reply> TakeReply(std::string& unread) {
  for (size_t end; (end = unread.find('\n')) != std::string::npos;) {
    Reply reply;
    const bool valid =
        json::JsonStringToMessage({unread.data(), end}, &reply).ok();
    unread.erase(0, end + 1);
    if (valid) return reply;
  }
  return std::nullopt;
}

}  // namespace

void Interpreters::BeginRound(uint32_t seed, Arms arms) {
  Kill();
  seed_ = seed;
  arms_.assign_range(arms);
  std::erase_if(arms_, [&](uint32_t arm) {
    return !IsFolder(workspace_.stage(arm).directory());
  });
}

uint32_t Interpreters::depth(uint32_t arm) const {
  const auto line = lines_.find(arm);
  return line == lines_.end() ? 0 : line->second.depth;
}

void Interpreters::Kill() {
  Supervisor::KillAll();
  roots_.clear();
  lines_.clear();
}

bool Interpreters::alike() const {
  return std::ranges::all_of(arms_, [&](uint32_t arm) {
    const Stage& stage = workspace_.stage(arm);
    return stage.executable() == workspace_.stage(arms_.front()).executable() &&
           stage.arm().conditions().empty();
  });
}

absl::Status Interpreters::Launch(Arms arms, bool fresh) {
  const Stage& first = workspace_.stage(arms.front());
  reprise::Launch launch = first.NewLaunch(seed_, workspace_.sandbox());
  launch.program = first.executable();
  launch.arguments = {launch.program, "-m", "_reprise_server"};
  launch.environment["REPRISE_MEMO"] = first.derived();
  if (!fresh) {
    launch.environment["REPRISE_LIBRARIES"] =
        spoiled_ ? "" : absl::StrJoin(preload_.libraries, " ");
    launch.environment["REPRISE_OWN"] =
        absl::StrJoin(preload_.own_modules, " ");
  }
  std::vector<Fd> far_ends;
  for (const uint32_t arm : arms) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
      return SystemError("make a socket");
    }
    far_ends.emplace_back(ends[1]);
    Line& line = lines_[arm] = {.socket = Fd(ends[0])};
    ASSIGN_OR_RETURN(line.capture,
                     Capture::Open(workspace_.stage(arm).substitutions()));
    const int out = line.capture->write_end(0);
    const int err = line.capture->write_end(1);
    if (launch.fds.empty()) launch.fds = {out, err};
    launch.fds.push_back(ends[1]);
    const size_t number = launch.fds.size();
    if (fresh) {
      launch.arguments.push_back(absl::StrCat(number));
    } else {
      launch.fds.insert(launch.fds.end(), {out, err});
      launch.arguments.push_back(
          absl::StrCat(number, ",", number + 1, ",", number + 2));
    }
  }
  ASSIGN_OR_RETURN(const pid_t pid, workspace_.supervisor().Spawn(launch));
  roots_.insert(pid);
  if (arms.size() == 1) lines_[arms.front()].child = pid;
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Answer>> Interpreters::Start(Arms arms) {
  RETURN_IF_ERROR(Launch(arms, /*fresh=*/false));
  for (const uint32_t arm : arms) {
    const Stage& stage = workspace_.stage(arm);
    Request request;
    request.set_action(Request::ENTER);
    request.set_directory(stage.directory());
    for (std::string& assignment : Assignments(stage.environment())) {
      request.add_environment(std::move(assignment));
    }
    ASSIGN_OR_RETURN(Answer answer, Exchange(lines_.at(arm), request, 0));
    if (answer.wait_status && ExitStatus(*answer.wait_status) == kNoPytest) {
      return Problem(
          "cannot run pytest with " + stage.executable().string(),
          answer.output,
          "install pytest there, or name the project's Python with --python",
          absl::StatusCode::kFailedPrecondition);
    }
    const bool shadowed = answer.reply && !answer.reply->hazard().empty();
    if (!spoiled_ && !preload_.libraries.empty() &&
        (!answer.ready() || shadowed || answer.spoiled())) {
      spoiled_ = true;
      Kill();
      return Start(arms);
    }
    if (!answer.ready() || (shadowed && arms.size() > 1)) {
      Kill();
      return answer;
    }
  }
  return std::nullopt;
}

absl::StatusOr<Answer> Interpreters::Ask(uint32_t arm, const Request& request) {
  if (lines_.empty() && arms_.size() > 1 && !apart_ && alike()) {
    ASSIGN_OR_RETURN(const std::optional<Answer> failure, Start(arms_));
    apart_ = failure.has_value();
  }
  if (!lines_.contains(arm)) {
    ASSIGN_OR_RETURN(const std::optional<Answer> failure, Start({&arm, 1}));
    if (failure) return *failure;
  }
  Line& line = lines_.at(arm);
  if (request.last()) --line.depth;  // It becomes a run like any other.
  return Exchange(line, request, line.depth + 1);
}

absl::StatusOr<Answer> Interpreters::AskFresh(uint32_t arm,
                                              const Request& request) {
  RETURN_IF_ERROR(Launch({&arm, 1},
                         /*fresh=*/true));
  return Exchange(lines_.at(arm), request, 0);
}

absl::StatusOr<Answer> Interpreters::Continue(uint32_t arm) {
  Line& line = lines_.at(arm);
  line.servers.clear();  // It forks nothing.
  Request request;
  request.set_action(Request::RUN);
  return Exchange(line, request, 0);
}

absl::Status Interpreters::LeaveTo(uint32_t arm, uint32_t target) {
  while (depth(arm) > target) {
    Line& line = lines_.at(arm);
    RETURN_IF_ERROR(Exchange(line, Request(), line.depth).status());
  }
  return absl::OkStatus();
}

absl::Status Interpreters::DumpStack(Line& line) {
  SignalChildrenOf(
      line.depth < line.servers.size() ? line.servers[line.depth] : getpid(),
      SIGRTMAX);
  Instant deadline = Clock::now() + std::chrono::milliseconds(50);
  return workspace_.supervisor()
      .Await({.deadline = &deadline, .capture = line.capture.get()})
      .status();
}

// Sends a request and reads on until the process at `answering_depth` is ready
// or has ended. Anything else takes all the processes down, and with them
// `line`.
absl::StatusOr<Answer> Interpreters::Exchange(Line& line,
                                              const Request& request,
                                              uint32_t answering_depth) {
  double timeout = workspace_.execution().timeout_seconds();
  if (request.action() == Request::ENTER ||
      request.action() == Request::SEQUENCE)
    timeout += kInterpreterSeconds;
  if (request.action() != Request::RUN || !request.arguments().empty())
    timeout += kImportSeconds;
  Instant deadline = Clock::now() + FromSeconds(timeout);
  Send(line.socket.get(), request);

  Answer answer;
  bool intact = false;
  for (int socket = line.socket.get();;) {
    if (std::optional<Reply> reply = TakeReply(line.unread)) {
      if (reply->kind() == Reply::EXITED) {
        answer.wait_status = reply->wait_status();
        answer.peak_memory_bytes =
            static_cast<uint64_t>(reply->peak_memory_bytes());
        intact = reply->depth() == answering_depth;
        line.depth = answering_depth - 1;
        break;
      } else {
        answer.reply = std::move(reply);
        deadline = Clock::now() + FromSeconds(kGraceSeconds);
        line.depth = answering_depth;
        intact = answer.ready();
        if (!intact) continue;
        line.servers.resize(answering_depth);
        line.servers.push_back(answer.reply->pid());
        break;
      }
      continue;
    }
    ASSIGN_OR_RETURN(const auto woken,
                     workspace_.supervisor().Await(
                         {socket, line.child, &deadline, line.capture.get()}));
    if (woken.exit) {
      answer.wait_status = woken.exit->wait_status;
      answer.peak_memory_bytes = woken.exit->peak_memory_bytes;
      break;
    }
    if (!woken.readable) {
      if (!answer.reply) RETURN_IF_ERROR(DumpStack(line));
      break;
    }
    char buffer[1 << 16];
    const ssize_t size = read(socket, buffer, sizeof buffer);
    if (size > 0 && line.unread.size() < kMaxReplyBytes) {
      line.unread.append(buffer, size);
    } else if (line.child != 0) {
      socket = -1;  // Its exit status is still to come.
    } else {
      answer.wait_status = SIGKILL;
      break;
    }
  }
  if (!intact) Supervisor::KillAll();
  ASSIGN_OR_RETURN(Capture::Output output, line.capture->Take());
  answer.output = std::move(output.text);
  if (!intact) Kill();
  return answer;
}

}  // namespace reprise
