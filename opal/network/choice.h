// Which library joins this host to others: the one that drives its fast network.
//
//   Fabric            UCX's transports   libfabric's providers   Tried first
//   Ethernet          any                any                     UCX
//   RoCE, InfiniBand  rc, dc, ud         verbs                   UCX
//   EFA               srd                efa                     libfabric
//   Omni-Path         -                  opx, psm2               libfabric
//   Slingshot         -                  cxi                     libfabric
//
// A library's name proves nothing, as either may be built without a driver, or be told by the
// operator to leave it out. So each is asked what it would use.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "opal/network/devices.h"

namespace sluice {

enum class Network : uint8_t { kNone, kUcx, kOfi };

// As the parameter `transport` and the info key sluice_transport spell it.
constexpr const char* name_of(Network network) {
  return network == Network::kUcx ? "ucx" : network == Network::kOfi ? "ofi" : "none";
}

constexpr const char* library_of(Network network) {
  return network == Network::kUcx ? "UCX" : "libfabric";
}

// What a library offers this process.
struct Offer {
  std::string unfit{};  // why it cannot be used at all, or empty
  // Like "rc_mlx5/mlx5_0:1" or "verbs;ofi_rxm/mlx5_0". UCX uses all, and libfabric the first.
  std::vector<std::string> devices{};
};

// Listing the devices starts the library, so it is asked for only where it decides something.
using AskLibrary = std::function<Offer(Network network, bool with_devices)>;

struct NetworkChoice {
  Network network = Network::kNone;
  bool named = false;    // by the operator, so the MPI never stands in for it
  bool slow = false;     // it would leave the host's fast network unused
  std::string device{};  // empty if no library was asked for its devices
  std::string reason{};
  std::string remedy{};  // for a choice that is slow or none
};

// `named` is Network::kNone for `auto`.
NetworkChoice choose_network(const HostNetwork& host, Network named, const AskLibrary& ask);

// Those of an offer's devices that would carry the traffic, for a user to read.
std::string devices_in_use(Network network, const std::vector<std::string>& devices);

}  // namespace sluice
