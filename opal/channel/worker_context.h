// What the channels of one worker share: its lock, interface, endpoints, buffers and queues.
#pragma once

#include <unordered_map>

#include "opal/base/runtime.h"
#include "opal/channel/buffer_pools.h"
#include "opal/channel/directory.h"
#include "opal/channel/work_queues.h"

namespace sluice {

struct WorkerContext {
  struct Peer {
    Endpoint* endpoint = nullptr;
    uint64_t reply_bytes = 0;
  };

  // Connects on first use, so not from inside the interface's callbacks.
  Endpoint& endpoint(ProcessName peer) {
    SLUICE_ASSERT(mutex.held_here());
    Endpoint*& known = peers[peer].endpoint;
    if (!known) {
      const auto [address, same_host] = directory.contact(peer, index);
      known = &interface->connect(address, same_host);
      tallies[Counter::kEndpoints].add(!same_host);
      if (verbose) runtime.log(text("peer ", job_rank(peer), " over ", known->transports()));
    }
    return *known;
  }

  Runtime& runtime;
  const Directory& directory;
  size_t index;  // worker i talks only to worker i
  bool verbose;
  BufferPools pools;
  std::unique_ptr<Interface> interface {};
  std::unordered_map<ProcessName, Peer> peers{};
  uint64_t batches_applied = 0;
  bool warned_of_keys = false;
  Tallies tallies{};
  WorkQueues queues{};
  alignas(kCacheLine) Mutex mutex{LockLevel::kWorker};  // over all of the above, and the channels
};

}  // namespace sluice
