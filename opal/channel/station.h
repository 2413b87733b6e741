// What the channels of one worker share: its port, endpoints and buffers.
#pragma once

#include <unordered_map>

#include "opal/base/host.h"
#include "opal/channel/depot.h"
#include "opal/channel/directory.h"

namespace sluice {

struct Station {
  struct Peer {
    Endpoint* endpoint = nullptr;
    uint64_t reply_bytes = 0;
  };

  // Connects on first use, so not from inside the port's callbacks.
  Endpoint& endpoint(ProcessName peer) {
    Endpoint*& known = peers[peer].endpoint;
    if (!known) {
      const auto [address, same_node] = directory.contact(peer, index);
      known = &port->connect(address, same_node);
      if (verbose) host.say(text("peer ", job_rank(peer), " over ", known->transports()));
    }
    return *known;
  }

  Host& host;
  Fabric& fabric;
  const Directory& directory;
  size_t index;  // worker i talks only to worker i
  bool verbose;
  Depot depot;
  std::unique_ptr<Port> port{};
  std::unordered_map<ProcessName, Peer> peers{};
  uint64_t batches_applied = 0;
  uint64_t unfinished = 0;  // sends and transfers that the port still has
};

}  // namespace sluice
