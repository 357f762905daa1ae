#include "coordinator/engine/loop.h"

namespace reprise {

Loop::Loop(std::function<void()> settle)
    : settle_(std::move(settle)), thread_([this] { Run(); }) {}

Loop::~Loop() {
  Post([this] { closing_ = true; });
  thread_.join();
}

void Loop::Post(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  posted_.notify_one();
}

void Loop::Run() {
  for (std::vector<std::function<void()>> batch; !closing_; batch.clear()) {
    {
      std::unique_lock lock(mutex_);
      posted_.wait_for(lock, std::chrono::milliseconds(100),
                       [&] { return !tasks_.empty(); });
      batch.swap(tasks_);
    }
    for (const auto& task : batch) task();
    settle_();
  }
}

}  // namespace reprise
