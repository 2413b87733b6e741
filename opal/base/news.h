// News is any event by which the program could learn that a rank has written: a message, a lock, a
// fetched atomic. The read cache keeps no line across news. Noting it is one store, so that costs
// a process without the cache next to nothing.
#pragma once

#include <atomic>

namespace sluice {

// Any thread may call anything.
class News {
 public:
  void note() { raise(any_); }
  // A write of this rank's has completed. If its window allocated its own memory, only windows that
  // were given theirs can lie over it. Otherwise any window can.
  void note_write(bool own_memory) { raise(own_memory ? write_ : any_); }

  // Whether there has been any since the last call.
  bool take() { return take(any_); }
  bool take_write() { return take(write_); }

  // A library's own calls, such as OpenSHMEM's collectives, signal each other with plain gets. The
  // cache serves no get while this count of such calls is above zero.
  void count_library_calls_in(const std::atomic<int>* count) { library_calls_ = count; }
  bool in_library_call() const {
    const std::atomic<int>* count = library_calls_.load(std::memory_order_relaxed);
    return count && count->load(std::memory_order_relaxed) > 0;
  }

 private:
  static void raise(std::atomic<bool>& flag) {
    if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_release);
  }
  static bool take(std::atomic<bool>& flag) {
    return flag.load(std::memory_order_acquire) && flag.exchange(false);
  }

  std::atomic<bool> any_{false};
  std::atomic<bool> write_{false};
  std::atomic<const std::atomic<int>*> library_calls_{nullptr};
};

}  // namespace sluice
