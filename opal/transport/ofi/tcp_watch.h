// Tells a dead or unreachable peer from a slow or stopped one, where the provider runs over TCP.
//
// Such a provider tries for ever to connect to a dead peer, and leaves a severed link to the
// kernel, which retransmits for a quarter of an hour. So a long wait opens one more connection to
// the peer's port, and sends nothing on it but the kernel's keep-alives. A stopped peer's kernel
// answers those. A dead peer's refuses or closes the connection, and a host that is gone stays
// silent.
#pragma once

#include <netinet/in.h>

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

}  // namespace sluice::ofi
