// Some networks cannot wake a sleeping thread, and not all of them say so. Once one is known to be
// deaf, the assist thread polls on a timer, which backs off while no message comes.
#pragma once

#include <algorithm>
#include <limits>

#include "opal/base/values.h"

namespace sluice {

class Deafness {
 public:
  static constexpr Nanos kShortest = 50 * kMicrosecond;
  static constexpr Nanos kLongest = 10 * kMillisecond;

  // An interface says that it may stay silent, or has done so at a message.
  void note_deaf() { deaf_ = true; }

  // Given how many messages have come so far. The next then waits for at most a quarter of the
  // silence before it.
  Nanos longest_sleep(Nanos now, uint64_t messages) {
    if (messages != messages_) last_message_ = now;
    messages_ = messages;
    return deaf_ ? std::clamp((now - last_message_) / 4, kShortest, kLongest)
                 : std::numeric_limits<Nanos>::max();
  }

 private:
  bool deaf_ = false;
  uint64_t messages_ = 0;
  Nanos last_message_ = 0;
};

}  // namespace sluice
