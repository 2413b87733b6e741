// A stack and the registers to resume it, so that many ranks can share one thread.
#pragma once

#include <ucontext.h>

#include <functional>

#include "opal/memory/mapping.h"

namespace sim {

class Fiber {
 public:
  // Stands for the thread's own stack.
  Fiber() = default;
  // `body` never returns: it ends with leave_for().
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  ~Fiber();

  // Called on the fiber that is running.
  void switch_to(Fiber& next) { transfer(next, &fake_stack_); }
  void leave_for(Fiber& next) { transfer(next, nullptr); }

 private:
  static void enter();
  void transfer(Fiber& next, void** fake_stack);
  void arrive();

  std::function<void()> body_;
  sluice::Mapping stack_;
  ucontext_t context_{};
  // What AddressSanitizer needs to follow a switch.
  const void* bottom_ = nullptr;
  size_t bytes_ = 0;
  void* fake_stack_ = nullptr;
};

}  // namespace sim
