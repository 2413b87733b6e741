#include "opal/network/choice.h"

#include <algorithm>
#include <array>
#include <span>

#include "opal/base/failure.h"

namespace sluice {
namespace {

using Drivers = std::array<std::string_view, 3>;  // the starts of their names

struct FabricRow {
  Network first;
  Drivers of_ucx;
  Drivers of_libfabric;
  const char* to_install;
};

constexpr Drivers kUcxVerbs{"rc_", "dc_", "ud_"};
constexpr const char* kForVerbs = "UCX with verbs, or libfabric with its verbs provider";

// In the order of Fabric.
constexpr std::array<FabricRow, 6> kFabrics{{
    {Network::kUcx, {}, {}, "UCX or libfabric"},
    {Network::kUcx, kUcxVerbs, {"verbs"}, kForVerbs},
    {Network::kUcx, kUcxVerbs, {"verbs"}, kForVerbs},
    {Network::kOfi, {"srd"}, {"efa"}, "libfabric with its efa provider, or UCX 1.19 or later"},
    {Network::kOfi, {}, {"opx", "psm2"}, "libfabric with its opx or psm2 provider"},
    {Network::kOfi, {}, {"cxi"}, "libfabric with its cxi provider"},
}};

bool is_driven_by(const std::string& device, const Drivers& drivers) {
  return std::ranges::any_of(drivers, [&](std::string_view driver) {
    return !driver.empty() && device.starts_with(driver);
  });
}

std::string joined(const std::vector<std::string>& parts, const char* between) {
  std::string all;
  for (const std::string& part : parts) all += (all.empty() ? "" : between) + part;
  return all;
}

std::vector<Network> candidates(const FabricRow& row, Network named) {
  if (named != Network::kNone) return {named};
  return {row.first, row.first == Network::kUcx ? Network::kOfi : Network::kUcx};
}

}  // namespace

std::string devices_in_use(Network network, const std::vector<std::string>& devices) {
  if (network == Network::kOfi) return devices.empty() ? "" : devices.front();
  std::vector<std::string> adapters;
  std::vector<std::string> sockets;
  for (const std::string& device : devices) {
    const std::string adapter = device.substr(device.find('/') + 1);
    if (device.starts_with("tcp/")) sockets.push_back(device);
    if ((is_driven_by(device, kUcxVerbs) || is_driven_by(device, {"srd"})) &&
        std::ranges::count(adapters, adapter) == 0) {
      adapters.push_back(adapter);
    }
  }
  if (sockets.size() > 1) std::erase(sockets, "tcp/lo");
  return joined(adapters.empty() ? sockets : adapters, ",");
}

NetworkChoice choose_network(const HostNetwork& host, Network named, const AskLibrary& ask) {
  const FabricRow& row = kFabrics[static_cast<size_t>(host.fabric)];
  const bool fast = host.fabric != Fabric::kEthernet;
  NetworkChoice choice{.named = named != Network::kNone};
  std::vector<std::string> reasons;
  if (choice.named) reasons.push_back(text("the parameter transport names ", name_of(named)));
  reasons.push_back(
      fast ? text("the host has ", name_of(host.fabric), " (", joined(host.devices, ", "), ")")
           : "the host has no fast network");

  for (const Network network : candidates(row, named)) {
    const Drivers& drivers = network == Network::kUcx ? row.of_ucx : row.of_libfabric;
    const Offer offer = ask(network, !drivers[0].empty());
    if (!offer.unfit.empty()) {
      reasons.push_back(offer.unfit);
      continue;
    }
    const size_t used = network == Network::kUcx ? offer.devices.size() : 1;
    const bool suits =
        !fast || std::ranges::any_of(
                     std::span(offer.devices).first(std::min(used, offer.devices.size())),
                     [&](const std::string& device) { return is_driven_by(device, drivers); });
    // Of two slow ones, UCX's TCP is the faster.
    if (suits || choice.network == Network::kNone || network == Network::kUcx) {
      choice.network = network;
      choice.slow = !suits;
      choice.device = devices_in_use(network, offer.devices);
    }
    if (fast)
      reasons.push_back(text(library_of(network), suits ? " drives it" : " does not drive it"));
    if (suits) break;
  }

  choice.reason = joined(reasons, "; ");
  if (choice.slow || choice.network == Network::kNone) {
    choice.remedy = text("Install ", row.to_install, ", and build Sluice with it.");
    if (choice.slow)
      choice.remedy += " UCX_TLS, UCX_NET_DEVICES and FI_PROVIDER must allow the device.";
    if (choice.named) choice.remedy += " Or set the parameter transport to auto.";
  }
  return choice;
}

}  // namespace sluice
