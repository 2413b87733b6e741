#include "opal/transport/ofi/providers.h"

#include <rdma/fi_errno.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "opal/base/failure.h"

namespace sluice::ofi {
namespace {

using Medium = Traits::Medium;

struct KnownProvider {
  std::string_view name;
  Traits traits;
};

// In order of preference. cxi can miss a wakeup, and efa has none beside its shared memory. psm2's
// library may allow no endpoint beside the MPI's. psm3 offers itself on any Ethernet.
constexpr std::array<KnownProvider, 11> kProviders{{
    {"cxi", {.spreads = true}},
    {"efa", {.spreads = true}},
    {"opx", {.medium = Medium::kOnload}},
    {"psm2", {.medium = Medium::kOnload}},
    {"", {}},  // any other
    {"verbs", {.wakes = true}},
    {"tcp", {.medium = Medium::kTcp, .wakes = true}},
    {"net", {.medium = Medium::kTcp, .wakes = true}},
    {"udp", {.medium = Medium::kUdp}},
    {"sockets", {.medium = Medium::kTcp}},
    {"psm3", {.medium = Medium::kOnload}},
}};

std::string_view provider_of(const fi_info& info) { return info.fabric_attr->prov_name; }

// Of a name like "verbs;ofi_rxm", the part that drives the device.
std::string_view core_of(const fi_info& info) {
  return provider_of(info).substr(0, provider_of(info).find(';'));
}

const KnownProvider* look_up(const fi_info& info) {
  const auto find = [](std::string_view name) {
    return std::ranges::find(kProviders, name, &KnownProvider::name);
  };
  return find(core_of(info)) != kProviders.end() ? find(core_of(info)) : find("");
}

// Two reach only this host, and one would start UCX with its memory hooks.
bool is_excluded(const fi_info& info) {
  return core_of(info) == "shm" || core_of(info) == "sm2" || core_of(info) == "ucx";
}

// Messages are tagged, as an MPI's are, so they take each provider's best-trodden path.
Handle<fi_info> make_hints() {
  Handle<fi_info> hints(Library::get().dupinfo(nullptr));
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_TAGGED | FI_RMA;
  hints->mode = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_COMPLETION;  // opx looks here, and not at a read's own flags
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->domain_attr->threading = FI_THREAD_SAFE;  // registering is slow, and holds up no poll
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  return hints;
}

// Before libfabric 2.4, udp overwrites entries of its own completion queue when that is full, and
// rxd then waits for them for ever. The queue has 2,048. Each receive takes one and another for its
// acknowledgement, and each 1.4 KiB being sent takes one, so these limits keep it a third full.
// One peer's share of the posts then also fits a socket's buffer, so few packets are sent twice.
void limit_udp(Offer& offer) {
  offer.traits.most_posts = 32;
  offer.info->ep_attr->max_msg_size = 16 << 10;
  offer.info->rx_attr->size = 128;
}

bool is_on_this_numa_domain(const fi_info& info) {
  if (!info.nic || !info.nic->bus_attr || info.nic->bus_attr->bus_type != FI_BUS_PCI) return false;
  const fi_pci_attr& pci = info.nic->bus_attr->attr.pci;
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/sys/bus/pci/devices/%04x:%02x:%02x.%x/numa_node",
                pci.domain_id, pci.bus_id, pci.device_id, pci.function_id);
  int nics = -1;
  std::ifstream(path.data()) >> nics;
  unsigned own = 0;
  return getcpu(nullptr, &own) == 0 && nics == static_cast<int>(own);
}

// Moves one of the nearest NICs to the front, and not the same one in every rank.
void spread_over_nics(std::vector<Offer>& offers) {
  const std::string_view best = provider_of(*offers.front().info);
  const auto end = std::ranges::find_if(
      offers, [=](const Offer& offer) { return provider_of(*offer.info) != best; });
  const auto far = std::stable_partition(
      offers.begin(), end, [](const Offer& offer) { return is_on_this_numa_domain(*offer.info); });
  const auto choices = (far == offers.begin() ? end : far) - offers.begin();
  std::swap(offers.front(), offers[getpid() % choices]);
}

}  // namespace

std::string Offer::name() const { return text(provider_of(*info), "/", info->domain_attr->name); }

std::vector<Offer> find_offers() {
  const Library& library = Library::get();
  const ProgramStateKept kept;
  fi_info* first = nullptr;
  const int status =
      library.getinfo(library.api(), nullptr, nullptr, 0, make_hints().get(), &first);
  if (status != -FI_ENODATA) check(status, "asking libfabric for its providers");
  const Handle<fi_info> all(first);

  std::vector<Offer> offers;
  for (const fi_info* info = first; info; info = info->next) {
    Offer offer{Handle<fi_info>(library.dupinfo(info)), look_up(*info)->traits};
    if (!offer.info) throw std::bad_alloc();
    // rxd sends again on a timer of its own.
    offer.traits.wakes &= !provider_of(*info).ends_with("ofi_rxd");
    if (offer.traits.medium == Medium::kUdp) limit_udp(offer);
    // A device comes once for each of its addresses and modes, the best first.
    if (!is_excluded(*info) && std::ranges::count(offers, offer.name(), &Offer::name) == 0) {
      offers.push_back(std::move(offer));
    }
  }
  if (offers.empty()) {
    const char* named = std::getenv("FI_PROVIDER");
    fail(Cause::kSystem, "libfabric ", library.release(),
         " has no provider of reliable datagrams with tags and RMA here",
         named ? text(" (FI_PROVIDER is ", quote(named), ")") : "");
  }
  std::ranges::stable_sort(offers, {}, [](const Offer& offer) { return look_up(*offer.info); });
  if (offers.front().traits.spreads) spread_over_nics(offers);
  return offers;
}

}  // namespace sluice::ofi
