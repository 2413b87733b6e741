// Tells a dead or unreachable peer from a slow or stopped one, where the provider runs over TCP.
//
// Such a provider tries for ever to connect to a dead peer, and leaves a severed link to the
// kernel, which retransmits for a quarter of an hour. So a long wait opens one more connection to
// the peer's port, and sends nothing on it but the kernel's keep-alives. A stopped peer's kernel
// answers those. A dead peer's refuses or closes the connection, and a host that is gone stays
// silent.
#pragma once

#include <netinet/in.h>

#include <chrono>
#include <map>
#include <string>

#include "opal/memory/mapping.h"

namespace sluice::ofi {

class TcpWatch {
 public:
  // Both are socket addresses on which the provider listens.
  TcpWatch(Bytes own, Bytes peer);

  // Empty while the peer may be alive. Once its host is silent, this shuts the provider's
  // connections to it down, so that their calls end and cannot go on if the link comes back.
  std::string failure();

 private:
  int connect_to_peer();
  void sever() const;

  sockaddr_in6 own_{};  // or the shorter sockaddr_in
  sockaddr_in6 peer_{};
  Descriptor socket_;
};

// The socket on which the provider listens. If the process has no descriptor for a connection that
// waits there, the provider says nothing, and the peer would wait for ever.
class TcpListener {
 public:
  explicit TcpListener(Bytes own);

  bool cannot_accept() const;

 private:
  int descriptor_ = -1;  // the provider's
};

// The watches of one interface. Each takes a descriptor on both sides, so it lasts only as long as
// the peer is asked about.
class TcpWatches {
 public:
  // As TcpWatch's. `peer` lies in the same place at each call.
  std::string failure(Bytes own, Bytes peer);
  void drop_unused() {
    if (!watches_.empty()) drop_older_than(Clock::now() - std::chrono::minutes(1));
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Entry {
    TcpWatch watch;
    Clock::time_point used;
  };

  void drop_older_than(Clock::time_point limit);

  std::map<const std::byte*, Entry> watches_;
  Clock::time_point oldest_;  // no watch was last used before this
};

}  // namespace sluice::ofi
