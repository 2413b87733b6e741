// What the channels of one worker share: its interface, endpoints and buffers.
#pragma once

#include <unordered_map>

#include "opal/base/host.h"
#include "opal/channel/buffer_pools.h"
#include "opal/channel/directory.h"

namespace sluice {

struct WorkerContext {
  struct Peer {
    Endpoint* endpoint = nullptr;
    uint64_t reply_bytes = 0;
  };

  // Connects on first use, so not from inside the interface's callbacks.
  Endpoint& endpoint(ProcessName peer) {
    Endpoint*& known = peers[peer].endpoint;
    if (!known) {
      const auto [address, same_node] = directory.contact(peer, index);
      known = &interface->connect(address, same_node);
      if (verbose) host.log(text("peer ", job_rank(peer), " over ", known->transports()));
    }
    return *known;
  }

  Host& host;
  Transport& transport;
  const Directory& directory;
  size_t index;  // worker i talks only to worker i
  bool verbose;
  BufferPools pools;
  std::unique_ptr<Interface> interface{};
  std::unordered_map<ProcessName, Peer> peers{};
  uint64_t batches_applied = 0;
  uint64_t unfinished = 0;  // sends and transfers that the interface still has
};

}  // namespace sluice
