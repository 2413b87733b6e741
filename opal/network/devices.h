// The host's fast network, as the kernel lists it. Finding it loads no network library.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace sluice {

// A host that has several is taken to be built around the last. RoCE comes with many Ethernet
// adapters, and InfiniBand beside another fabric usually leads to storage.
enum class Fabric : uint8_t { kEthernet, kRoce, kInfiniBand, kEfa, kOmniPath, kSlingshot };

const char* name_of(Fabric fabric);

struct HostNetwork {
  Fabric fabric = Fabric::kEthernet;
  std::vector<std::string> devices{};  // such as mlx5_0; none for plain Ethernet
};

// Reads sys/class and dev under `root`. An adapter whose ports are all down does not count.
HostNetwork survey_host(const std::filesystem::path& root = "/");

}  // namespace sluice
