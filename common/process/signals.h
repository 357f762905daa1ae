#pragma once

#include <functional>

namespace reprise {

// From now on SIGINT, SIGTERM and SIGHUP only count as interrupts, and SIGPIPE
// is ignored. Call it before any thread starts.
void CatchInterrupts();

// How many interrupts have come.
int Interrupts();

// Whether one of them was the loss of the terminal.
bool HungUp();

// While this object lives, `handler` is called after each interrupt, on another
// thread; and at once if one has come already. One may exist at a time.
class OnInterrupt {
 public:
  explicit OnInterrupt(std::function<void()> handler);
  OnInterrupt(const OnInterrupt&) = delete;
  ~OnInterrupt();
};

}  // namespace reprise
