#include "test/sim/fiber.h"

#include <sys/mman.h>

#include <vector>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace sim {
namespace {

constexpr size_t kStackBytes = size_t{256} * 1024;

// Mapping a stack and touching its pages would cost more than most seeds do.
std::vector<sluice::Mapping> spare_stacks;

Fiber* leaving;
Fiber* arriving;

sluice::Mapping take_stack() {
  if (spare_stacks.empty()) {
    sluice::Mapping fresh(kStackBytes);
    mprotect(fresh.start(), sluice::page_bytes(), PROT_NONE);
    return fresh;
  }
  sluice::Mapping used = std::move(spare_stacks.back());
  spare_stacks.pop_back();
#ifdef __SANITIZE_ADDRESS__
  __asan_unpoison_memory_region(used.start(), kStackBytes);
#endif
  return used;
}

}  // namespace

Fiber::Fiber(std::function<void()> body)
    : body_(std::move(body)), stack_(take_stack()), bottom_(stack_.start()), bytes_(kStackBytes) {
  getcontext(&context_);
  context_.uc_stack = {stack_.start(), 0, bytes_};
  makecontext(&context_, enter, 0);
}

Fiber::~Fiber() {
  if (body_) spare_stacks.push_back(std::move(stack_));
}

void Fiber::enter() {
  arriving->arrive();
  arriving->body_();
}

void Fiber::transfer(Fiber& next, [[maybe_unused]] void** fake_stack) {
  leaving = this;
  arriving = &next;
#ifdef __SANITIZE_ADDRESS__
  // The sanitizer's swapcontext warns, and forgets all it knew about the stack.
  volatile bool resumed = false;
  getcontext(&context_);
  if (!resumed) {
    resumed = true;
    __sanitizer_start_switch_fiber(fake_stack, next.bottom_, next.bytes_);
    setcontext(&next.context_);
  }
#else
  swapcontext(&context_, &next.context_);
#endif
  arrive();
}

void Fiber::arrive() {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(fake_stack_, &leaving->bottom_, &leaving->bytes_);
#endif
}

}  // namespace sim
