#include "opal/network/devices.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

namespace sluice {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent))
    names.push_back(entry.path().filename());
  std::ranges::sort(names);
  return names;
}

std::string line_in(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

// Like cxi0, but not cxi_sbl.
bool is_numbered(const std::string& name, std::string_view stem) {
  return name.starts_with(stem) && name.size() > stem.size() &&
         name.find_first_not_of("0123456789", stem.size()) == std::string::npos;
}

// The link layer of a port that is up.
std::optional<std::string> active_link(const fs::path& device) {
  const std::vector<std::string> ports = names_in(device / "ports");
  if (ports.empty()) return "";
  std::optional<std::string> link;
  for (const std::string& port : ports) {
    const std::string state = line_in(device / "ports" / port / "state");
    if ((state.empty() || state.find("ACTIVE") != std::string::npos) && link != "InfiniBand")
      link = line_in(device / "ports" / port / "link_layer");
  }
  return link;
}

// Omni-Path calls its link InfiniBand, and udev renames adapters, so the driver decides.
std::optional<Fabric> fabric_of(const fs::path& device) {
  const std::optional<std::string> link = active_link(device);
  if (!link) return {};
  std::error_code unbound;
  std::string driver = fs::read_symlink(device / "device/driver", unbound).filename();
  if (driver.empty()) driver = device.filename();
  if (driver.starts_with("hfi")) return Fabric::kOmniPath;
  if (driver.starts_with("efa")) return Fabric::kEfa;
  return link == "Ethernet" ? Fabric::kRoce : Fabric::kInfiniBand;
}

void add_device(HostNetwork& host, Fabric fabric, const std::string& name) {
  if (fabric > host.fabric) host = {fabric};
  if (fabric == host.fabric && std::ranges::count(host.devices, name) == 0)
    host.devices.push_back(name);
}

}  // namespace

const char* name_of(Fabric fabric) {
  constexpr std::array kNames{"Ethernet", "RoCE", "InfiniBand", "EFA", "Omni-Path", "Slingshot"};
  return kNames[static_cast<size_t>(fabric)];
}

HostNetwork survey_host(const fs::path& root) {
  HostNetwork host;
  const fs::path classes = root / "sys/class";
  const std::vector<std::string> adapters = names_in(classes / "infiniband");
  for (const std::string& name : adapters) {
    if (const auto fabric = fabric_of(classes / "infiniband" / name))
      add_device(host, *fabric, name);
  }
  // A container may be given only one of the two.
  for (const fs::path& folder : {classes / "cxi", root / "dev"}) {
    for (const std::string& name : names_in(folder)) {
      if (is_numbered(name, "cxi")) add_device(host, Fabric::kSlingshot, name);
      if (is_numbered(name, "hfi1_") && adapters.empty()) add_device(host, Fabric::kOmniPath, name);
    }
  }
  // Slingshot's Ethernet side. Slingshot 10 has it too, but on the RoCE adapters found above.
  if (host.fabric != Fabric::kEthernet) return host;
  for (const std::string& name : names_in(classes / "net")) {
    if (is_numbered(name, "hsn")) add_device(host, Fabric::kSlingshot, name);
  }
  return host;
}

}  // namespace sluice
