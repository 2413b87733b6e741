#include "opal/transport/ofi/device.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

namespace sluice::ofi {
namespace {

// `open` takes the place for the new object.
template <class T, class Open>
void open_into(Handle<T>& handle, const char* doing, Open open) {
  T* opened = nullptr;
  check(open(&opened), doing);
  handle.reset(opened);
}

}  // namespace

Device::Device(Offer offer) : offer_(std::move(offer)) {
  const ProgramStateKept kept;
  if (!traits().over_sockets()) forbid_memory_hooks();
  open_into(fabric_, "opening libfabric's fabric", [&](fid_fabric** fabric) {
    return Library::get().fabric(info().fabric_attr, fabric, nullptr);
  });
  open_into(domain_, "opening libfabric's domain", [&](fid_domain** domain) {
    return fi_domain(fabric_.get(), offer_.info.get(), domain, nullptr);
  });
  open_into(addresses_, "opening libfabric's address vector", [&](fid_av** addresses) {
    fi_av_attr attributes{};
    attributes.type = info().domain_attr->av_type;
    return fi_av_open(domain_.get(), &attributes, addresses, nullptr);
  });
  open_queue();
  open_endpoint();
}

// Some providers still answer with FI_MR_BASIC, which newer headers will not name.
bool Device::demands(int mode) const {
  constexpr int kBasic = 1;
  const int modes = info().domain_attr->mr_mode;
  return (mode & (modes == kBasic ? FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY : modes)) !=
         0;
}

void Device::open_queue() {
  open_into(queue_, "opening libfabric's completion queue", [&](fid_cq** queue) {
    fi_cq_attr attributes{};
    attributes.size = 2 * kMostPosted;
    attributes.format = FI_CQ_FORMAT_TAGGED;
    attributes.wait_obj = traits().wakes ? FI_WAIT_FD : FI_WAIT_NONE;
    return fi_cq_open(domain_.get(), &attributes, queue, nullptr);
  });
  if (!traits().wakes) return;
  check(fi_control(&queue_->fid, FI_GETWAIT, &wait_descriptor_),
        "getting the descriptor of libfabric's completion queue");
}

void Device::open_endpoint() {
  const char* doing = "opening libfabric's endpoint";
  open_into(endpoint_, doing, [&](fid_ep** endpoint) {
    return fi_endpoint(domain_.get(), offer_.info.get(), endpoint, nullptr);
  });
  check(fi_ep_bind(endpoint(), &addresses_->fid, 0), doing);
  check(fi_ep_bind(endpoint(), &queue_->fid, FI_TRANSMIT | FI_RECV), doing);
  check(fi_enable(endpoint()), doing);

  size_t bytes = 256;
  address_.resize(bytes);
  check(fi_getname(&endpoint_->fid, address_.data(), &bytes), "getting libfabric's address");
  address_.resize(bytes);
}

// On RDMA hardware, a message above 16 KiB would wait for a rendezvous. Elsewhere a whole batch of
// the default size is cheapest.
uint32_t Device::longest_message() const {
  const size_t best = traits().medium == Traits::Medium::kRdma ? 16 << 10 : 128 << 10;
  return std::min(best, info().ep_attr->max_msg_size);
}

bool Device::try_wait() const {
  fid* queue = &queue_->fid;
  return wait_descriptor_ < 0 || fi_trywait(fabric_.get(), &queue, 1) == 0;
}

std::unique_ptr<Region> Device::register_region(Bytes memory, uint64_t access) {
  const DefaultFloatEnvironment environment;
  const char* doing = "registering memory";
  const size_t key_bits = 8 * std::clamp<size_t>(info().domain_attr->mr_key_size, 1, 8);
  const uint64_t key = demands(FI_MR_PROV_KEY) ? 0 : next_key_++ & (UINT64_MAX >> (64 - key_bits));
  Handle<fid_mr> region;
  open_into(region, doing, [&](fid_mr** opened) {
    return fi_mr_reg(domain(), memory.data(), memory.size(), access, 0, key, 0, opened, nullptr);
  });
  if (binds_regions()) {
    check(fi_mr_bind(region.get(), &endpoint_->fid, 0), doing);
    check(fi_mr_enable(region.get()), doing);
  }
  const uint64_t base = demands(FI_MR_VIRT_ADDR) ? 0 : reinterpret_cast<uint64_t>(memory.data());
  return std::make_unique<Region>(std::move(region), base);
}

Buffers::Buffers(Device& device, size_t count, uint64_t access)
    : count_(count), bytes_(device.longest_message()), memory_(count * bytes_) {
  memory_.keep_pages_small();
  if (device.needs_descriptors()) {
    region_ = device.register_region({memory_.start(), count * bytes_}, access);
  }
}

}  // namespace sluice::ofi
