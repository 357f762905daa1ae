#include "cli/fleet/borrowed.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/output.h"
#include "common/base/status.h"
#include "common/process/signals.h"
#include "coordinator/coordinator.h"

namespace reprise {
namespace {

// A sweep stops if no agent that has joined can run it, so the slower hosts get
// this long before it starts.
constexpr std::chrono::seconds kGrace(3);
// A host that was ready gets this many tries to come back, after each pause.
constexpr int kRetries = 3;
constexpr std::chrono::seconds kPause(1);
// A connection that lasts this long earns them anew.
constexpr std::chrono::seconds kSteady(60);

}  // namespace

absl::StatusOr<std::unique_ptr<BorrowedHosts>> BorrowedHosts::Start(
    const std::vector<std::string>& hosts, uint32_t slots,
    Coordinator& coordinator) {
  std::unique_ptr<BorrowedHosts> made(new BorrowedHosts(coordinator));
  ASSIGN_OR_RETURN(made->abandon_, MakePipe());
  made->hosts_ = made->starting_ = hosts.size();
  for (const std::string& host : hosts) {
    // The account is the user's own, as it is in a local sweep.
    HostShell::Task task{
        .host = host,
        .shell = SshCommand(host, hosts.size() == 1, {}),
        .arguments = {"serve", "ssh", "--name=" + host, "--unconfined"},
        .abandon = made->abandon_.read.get()};
    if (slots > 0) task.arguments.push_back(absl::StrCat("--slots=", slots));
    made->threads_.emplace_back(&BorrowedHosts::Borrow, made.get(),
                                std::move(task));
  }
  {
    std::unique_lock lock(made->mutex_);
    const auto settled = [&] { return made->starting_ == 0; };
    made->changed_.wait(lock, [&] { return made->any_ready_ || settled(); });
    made->changed_.wait_for(lock, kGrace, settled);
  }
  if (Interrupts() > 0) return absl::CancelledError("interrupted");
  RETURN_IF_ERROR(made->status());
  return made;
}

BorrowedHosts::~BorrowedHosts() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    changed_.notify_all();
  }
  abandon_.write = Fd();
  for (std::thread& thread : threads_) thread.join();
}

absl::Status BorrowedHosts::status() {
  const std::lock_guard lock(mutex_);
  if (losses_.size() < hosts_ || Interrupts() > 0) return absl::OkStatus();
  return Problem(any_ready_ ? "no host is left" : "no host can be used",
                 absl::StrJoin(losses_, "\n"), HostAdvice(hosts_ == 1));
}

absl::Status BorrowedHosts::Serve(const HostShell::Task& task,
                                  const std::function<void()>& on_ready) {
  ASSIGN_OR_RETURN(const auto shell, HostShell::Start(task));
  RETURN_IF_ERROR(shell->Answer().status());
  coordinator_.Admit(shell->socket());
  on_ready();
  return shell->Wait();
}

void BorrowedHosts::Borrow(const HostShell::Task& task) {
  bool was_ready = false;
  const auto on_ready = [&] {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(was_ready, true)) --starting_;
    any_ready_ = true;
    changed_.notify_all();
  };
  for (int retries = 0;; ++retries) {
    const Instant start = Clock::now();
    const absl::Status ended = Serve(task, on_ready);
    if (Clock::now() - start > kSteady) retries = 0;
    std::unique_lock lock(mutex_);
    if (was_ready && absl::IsUnavailable(ended) && retries < kRetries &&
        !changed_.wait_for(
            lock, kPause, [&] { return closing_; }) &&
        Interrupts() == 0) {
      continue;
    }
    if (!was_ready) --starting_;
    changed_.notify_all();
    if (Interrupts() > 0 || (was_ready && closing_)) return;
    losses_.push_back(
        absl::StrCat(task.host, ": ",
                     ended.ok() ? "its agent was stopped" : ended.message()));
    if (losses_.size() < hosts_)
      PrintNotice("Going on without " + losses_.back());
    return;
  }
}

}  // namespace reprise
