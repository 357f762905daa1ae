#pragma once

#include <condition_variable>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace reprise {

// A thread that runs tasks in order. It calls `settle` after each batch of
// them, and at least ten times a second.
class Loop {
 public:
  explicit Loop(std::function<void()> settle);
  // Runs the tasks that are still queued.
  ~Loop();

  void Post(std::function<void()> task);

  // Waits for the task, and gives its result.
  template <typename Task>
  auto Call(Task task) {
    std::packaged_task<decltype(task())()> packaged(std::move(task));
    auto result = packaged.get_future();
    Post([shared = std::make_shared<decltype(packaged)>(std::move(packaged))] {
      (*shared)();
    });
    return result.get();
  }

 private:
  void Run();

  std::function<void()> settle_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<std::function<void()>> tasks_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace reprise
