// Batching within the host. An atomic on a local peer's memory takes that peer's atomicity lock,
// and waits for a cache miss under it. In a long stream of accumulates, a batch does better: the
// origin applies it itself, under one hold of the lock, and the misses overlap.
//
// A lone accumulate must land at once, so each target begins without a batch. A stream to it begins
// once some accumulates have gone by with no call that completes or waits. Any such call ends all
// streams of the window, and any other operation ends the one to its target. The batch is a
// channel's like any other, so it also leaves by its age.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// Comes before each operation on a direct target that has not taken the fast path. Begins or ends
// its stream, as the target's route then says.
void review_stream(Window& window, Target& target, const Operation& operation);

void end_streams_now(Window& window);

// Applies all batched accumulates on local peers.
inline void end_streams(Window& window) {
  if (window.targets().streams().interrupt()) [[unlikely]] {
    end_streams_now(window);
  }
}

}  // namespace sluice
