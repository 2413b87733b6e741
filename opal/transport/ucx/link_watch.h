// Tells a severed TCP link from a slow or stopped peer.
//
// TCP's keep-alive is silent while data is unacknowledged, and the kernel then retransmits for a
// quarter of an hour. So this asks the kernel how our connections to the peer's host are faring. It
// sends nothing. A stopped peer's kernel still answers, so that peer is never taken for lost.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <vector>

namespace sluice {

// IPv4 addresses are mapped into IPv6.
using IpAddress = std::array<std::byte, 16>;

// Those by which other hosts may know this one.
std::vector<IpAddress> own_ip_addresses();

class LinkWatch {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit LinkWatch(std::vector<IpAddress> host) : host_(std::move(host)) {}

  // For how long, over consecutive calls, the kernel has been retrying and the host has answered on
  // no connection. It looks at most once a second.
  Seconds silence();

 private:
  using Clock = std::chrono::steady_clock;

  std::vector<IpAddress> host_;
  Clock::time_point looked_at_;
  std::optional<Clock::time_point> retrying_since_;
};

}  // namespace sluice
