// The assist thread stands back while the application polls, and returns a millisecond or two after
// that ends. A program that leaves MPI to poll its memory would lose that time on every message. So
// a thread that keeps returning to a waiting batch stays listening, for ever more wakeups.
#pragma once

#include <algorithm>
#include <cstdint>

namespace sluice {

class Lateness {
 public:
  // For each wakeup at which the application polls.
  bool stays_listening() {
    const bool stays = left_ > 0;
    left_ -= stays;
    return stays;
  }

  // After standing back: whether a batch was waiting, and how many the application's own polls
  // have applied so far. Listening would only slow a program whose polls apply many.
  void note_return(bool late, uint64_t polled_batches) {
    constexpr uint64_t kFew = 4;
    constexpr uint32_t kLongest = 1024;
    const bool polls_serve = polled_batches - polled_batches_ > kFew + period_ / 2;
    polled_batches_ = polled_batches;
    period_ = late && !polls_serve ? std::min(4 * period_ + 1, kLongest) : 0;
    left_ = period_;
  }

 private:
  uint32_t period_ = 0;
  uint32_t left_ = 0;
  uint64_t polled_batches_ = 0;
};

}  // namespace sluice
