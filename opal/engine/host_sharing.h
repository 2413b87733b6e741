// Hands segments of shared memory to a window's ranks on one host, on all its hosts at once.
#pragma once

#include "opal/engine/agreement.h"
#include "opal/engine/window_group.h"
#include "opal/memory/segment.h"

namespace sluice {

// Memory for a table over all ranks. One rank of those that share it writes it.
struct Table {
  std::shared_ptr<std::byte> memory;
  bool writes = false;
};

class HostSharing {
 public:
  explicit HostSharing(Agreement& ranks) : ranks_(ranks) {}

  // Where this rank takes segments. The first call opens the socket.
  uint64_t own_socket() { return (socket_ ? *socket_ : socket_.emplace()).address(); }
  // The sockets of the host's ranks, in their order.
  void learn_sockets(std::vector<uint64_t> sockets) { sockets_ = std::move(sockets); }

  // The rest is collective, and gives nothing after a failure.
  // At most one rank of each host gives an open segment. Returns it on the others there.
  Descriptor hand_out(const WindowGroup& group, const Descriptor& given);
  // The first rank of each host that has several calls `make`, and all there get its segment.
  template <class Make>
  Descriptor share(const WindowGroup& group, Make make) {
    const bool makes = group.host_ranks.size() > 1 && group.host_ranks[0] == group.rank;
    Descriptor made;
    if (makes) ranks_.attempt([&] { made = make(); });
    Descriptor received = hand_out(group, made);
    return makes ? std::move(made) : std::move(received);
  }
  // With `shared`, the ranks of a host have one table between them.
  Table make_table(const WindowGroup& group, uint64_t bytes, bool shared);

 private:
  uint32_t send_from(uint32_t first, const Descriptor& segment);

  Agreement& ranks_;
  std::optional<LocalSocket> socket_;
  std::vector<uint64_t> sockets_;
};

}  // namespace sluice
