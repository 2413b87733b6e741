// What the channels of one worker share: its lock, interfaces, endpoints, buffers and queues.
#pragma once

#include <unordered_map>

#include "opal/base/runtime.h"
#include "opal/channel/buffer_pools.h"
#include "opal/channel/directory.h"
#include "opal/channel/work_queues.h"

namespace sluice {

struct WorkerContext {
  struct Peer {
    PerMedium<Endpoint*> endpoints{};
    uint64_t reply_bytes = 0;
  };

  // Connects on first use, so not from inside an interface's callbacks. `mailboxes` is as in
  // ChannelConfig.
  Endpoint& endpoint(ProcessName peer, bool mailboxes) {
    SLUICE_ASSERT(mutex.held_here());
    const auto [medium, address, same_host] = directory.contact(peer, index, mailboxes);
    Endpoint*& known = peers[peer].endpoints[medium];
    if (!known) {
      known = &interfaces[medium]->connect(address, same_host);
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
  PerMedium<std::unique_ptr<Interface>> interfaces{};  // each is null until its transport starts
  std::unordered_map<ProcessName, Peer> peers{};
  uint64_t messages_received = 0;
  uint64_t batches_applied = 0;
  bool warned_of_keys = false;
  Tallies tallies{};
  WorkQueues queues{};
  alignas(kCacheLine) Mutex mutex{LockLevel::kWorker};  // over all of the above, and the channels
};

}  // namespace sluice
