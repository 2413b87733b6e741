// The one-sided paths: remote keys, and copies that need no help from the target's CPU.
#pragma once

#include <mutex>

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// The target's region around `offset`, once the target has granted this rank's epoch. It has
// no key where batches must serve. A dynamic window's key is fetched anew each time, and so can
// never outlast a detach.
RemoteRegion remote_region(Window& window, Target& target, uint64_t offset);

// Waits until another transfer may start. Returns holding the channel's lock.
std::unique_lock<Mutex> await_transfer_slot(Window& window, Channel& channel, uint64_t most);

// These two are for a put or get, which for the kernel is contiguous. False when it must go in
// batches after all.
bool copy_by_kernel(Window& window, Target& target, const Operation& operation);
bool copy_by_rdma(Window& window, Target& target, const Operation& operation);

}  // namespace sluice
