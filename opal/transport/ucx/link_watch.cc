#include "opal/transport/ucx/link_watch.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <memory>

namespace sluice {
namespace {

std::optional<IpAddress> ip_of(const sockaddr* address) {
  IpAddress ip{};
  if (address && address->sa_family == AF_INET) {
    ip[10] = ip[11] = std::byte{0xff};
    std::memcpy(&ip[12], &reinterpret_cast<const sockaddr_in*>(address)->sin_addr, sizeof(in_addr));
    return ip;
  }
  if (!address || address->sa_family != AF_INET6) return {};
  const in6_addr& six = reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr;
  if (IN6_IS_ADDR_LINKLOCAL(&six)) return {};
  std::memcpy(ip.data(), &six, sizeof six);
  return ip;
}

std::optional<IpAddress> peer_ip_of(int descriptor) {
  sockaddr_storage storage{};
  socklen_t length = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  return getpeername(descriptor, address, &length) == 0 ? ip_of(address) : std::nullopt;
}

// UCX does not say which sockets are its own.
std::vector<tcp_info> connections_to(const std::vector<IpAddress>& host) {
  std::vector<tcp_info> connections;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const int descriptor = std::stoi(entry.path().filename());
    tcp_info info{};
    socklen_t length = sizeof info;
    if (std::count(host.begin(), host.end(), peer_ip_of(descriptor)) > 0 &&
        getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) == 0) {
      connections.push_back(info);
    }
  }
  return connections;
}

}  // namespace

std::vector<IpAddress> own_ip_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  std::vector<IpAddress> addresses;
  for (const ifaddrs* each = first; each; each = each->ifa_next) {
    const auto ip = ip_of(each->ifa_addr);
    if (ip && !(each->ifa_flags & IFF_LOOPBACK)) addresses.push_back(*ip);
  }
  return addresses;
}

LinkWatch::Seconds LinkWatch::silence() {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (host_.empty() || now - looked_at_ < 1s) return 0s;
  looked_at_ = now;

  bool retrying = false;
  Seconds unheard = Seconds::max();
  for (const tcp_info& connection : connections_to(host_)) {
    retrying |= connection.tcpi_retransmits > 0 || connection.tcpi_probes > 0;
    unheard = std::min<Seconds>(unheard, connection.tcpi_last_ack_recv * 1ms);
  }
  // An idle connection has heard nothing for long, but only a retry shows that an answer is due.
  if (!retrying) {
    retrying_since_.reset();
    return 0s;
  }
  if (!retrying_since_ || unheard < now - *retrying_since_) retrying_since_ = now;
  return now - *retrying_since_;
}

}  // namespace sluice
