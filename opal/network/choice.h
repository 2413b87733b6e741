// Which library joins this host to others.
#pragma once

#include <cstdint>
#include <string>

namespace sluice {

enum class Network : uint8_t { kNone, kUcx, kOfi };

// As the parameter `transport` and the info key sluice_transport spell it.
constexpr const char* name_of(Network network) {
  return network == Network::kUcx ? "ucx" : network == Network::kOfi ? "ofi" : "none";
}

constexpr const char* library_of(Network network) {
  return network == Network::kUcx ? "UCX" : "libfabric";
}

struct NetworkChoice {
  Network network = Network::kNone;
  std::string device;
  std::string reason;
};

}  // namespace sluice
