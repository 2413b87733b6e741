// What UCX's transports can do, by names like "rc_mlx5/mlx5_0:1". UCP has no call that tells.
#pragma once

#include <algorithm>
#include <string_view>

namespace sluice {

inline bool is_connected_rdma(std::string_view name) {
  return name.starts_with("rc_") || name.starts_with("dc_");
}

// Puts and gets need no help from the peer's CPU.
inline bool is_rdma_hardware(std::string_view name) {
  return is_connected_rdma(name) || name.starts_with("srd/");
}

// A receive buffer holds one packet, and no more.
inline bool is_datagram(std::string_view name) {
  return name.starts_with("ud_") || name.starts_with("srd/");
}

inline bool is_rdma_adapter(std::string_view name) {
  return is_rdma_hardware(name) || is_datagram(name);
}

inline bool is_tcp(std::string_view name) { return name.starts_with("tcp/"); }

// UCX grants a worker its event descriptor all the same.
inline bool lacks_wakeup(std::string_view name) {
  return name.starts_with("srd/") || name.starts_with("ugni_");
}

// UD beside a connected transport only sets that up.
template <class Names>
bool sends_datagrams(const Names& lanes) {
  return std::ranges::any_of(lanes, is_datagram) && std::ranges::none_of(lanes, is_connected_rdma);
}

}  // namespace sluice
