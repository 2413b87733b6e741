// The owner's reading of a batch. It trusts no byte of it.
#pragma once

#include "opal/memory/regions.h"
#include "opal/wire/format.h"

namespace sluice::wire {

// A request for a key to memory that is not registered yet, and the place for it in the reply.
struct PendingKey {
  std::shared_ptr<LazyRegistration> registration;
  std::span<std::byte> answer;
};

// What lasts from one batch of a channel to the next.
struct ReaderState {
  bool check_failed = false;
  std::vector<PendingKey> pending_keys;
};

// Applies the records in order, and fills `reply` but for pending keys. A record that reaches
// outside `regions` touches nothing and fetches zeros; a malformed one ends the batch. The caller
// holds the window's atomicity lock.
Fault apply_batch(Bytes body, Regions& regions, std::span<std::byte> reply, ReaderState& state);

}  // namespace sluice::wire
