#include "common/process/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <thread>

namespace reprise {
namespace {

// The third interrupt ends the program, whatever it is doing.
constexpr int kPatience = 3;

std::atomic<int> count = 0;
std::atomic<bool> hung_up = false;
std::mutex mutex;
std::function<void()> current;

}  // namespace

void CatchInterrupts() {
  signal(SIGPIPE, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // nohup
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    for (int number = 0; sigwait(&signals, &number) == 0;) {
      const std::lock_guard lock(mutex);
      if (number == SIGHUP) hung_up = true;
      if (++count == kPatience) _exit(130);
      if (current) current();
    }
  }).detach();
}

int Interrupts() { return count; }

bool HungUp() { return hung_up; }

OnInterrupt::OnInterrupt(std::function<void()> handler) {
  const std::lock_guard lock(mutex);
  current = std::move(handler);
  if (count > 0) current();
}

OnInterrupt::~OnInterrupt() {
  const std::lock_guard lock(mutex);
  current = nullptr;
}

}  // namespace reprise
