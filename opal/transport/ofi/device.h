// The libfabric objects of a rank: one domain, with one reliable-datagram endpoint, its completion
// queue and its address vector. A NIC has few contexts, and the MPI has taken its share.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <atomic>

#include "opal/memory/mapping.h"
#include "opal/memory/registration.h"
#include "opal/transport/ofi/providers.h"

namespace sluice::ofi {

// What a peer needs to reach a registration.
struct Key {
  uint64_t key;
  uint64_t base;  // is taken off an address, where the provider wants offsets
};

class Region final : public Registration {
 public:
  Region(Handle<fid_mr> region, uint64_t base)
      : region_(std::move(region)), key_{fi_mr_key(region_.get()), base} {}

  Bytes key() const override { return std::as_bytes(std::span(&key_, 1)); }
  void* descriptor() const { return fi_mr_desc(region_.get()); }

 private:
  Handle<fid_mr> region_;
  Key key_;
};

// The start of whatever is posted. The provider owns `scratch` until the completion.
struct Context {
  fi_context2 scratch{};
  bool receives = false;
};

// Any thread may call anything but close_endpoint().
class Device {
 public:
  explicit Device(Offer offer);

  const fi_info& info() const { return *offer_.info; }
  const Traits& traits() const { return offer_.traits; }
  std::string name() const { return offer_.name(); }
  // The endpoint's, as the provider writes it.
  Bytes address() const { return address_; }
  // The size of a receive buffer.
  uint32_t longest_message() const;
  // Whether the buffers of this rank's own calls must be registered.
  bool needs_descriptors() const { return demands(FI_MR_LOCAL); }

  fid_domain* domain() const { return domain_.get(); }
  fid_ep* endpoint() const { return endpoint_.get(); }
  fid_cq* queue() const { return queue_.get(); }
  fid_av* addresses() const { return addresses_.get(); }

  // Of the completion queue, or -1.
  int wait_descriptor() const { return wait_descriptor_; }
  // Whether it is safe to sleep on that descriptor.
  bool try_wait() const;

  // Fails if the memory cannot be registered. `access` is made of FI_SEND, FI_REMOTE_READ and such.
  std::unique_ptr<Region> register_region(Bytes memory, uint64_t access);

  // Regions that are bound to the endpoint must end before it. Others must outlast it, if something
  // that is posted uses them.
  bool binds_regions() const { return demands(FI_MR_ENDPOINT); }
  void close_endpoint() { endpoint_.reset(); }

 private:
  bool demands(int mode) const;
  void open_queue();
  void open_endpoint();

  Offer offer_;
  Handle<fid_fabric> fabric_;
  Handle<fid_domain> domain_;
  Handle<fid_av> addresses_;
  Handle<fid_cq> queue_;
  Handle<fid_ep> endpoint_;
  std::vector<std::byte> address_;
  int wait_descriptor_ = -1;
  std::atomic<uint64_t> next_key_{1};
};

// Buffers that each hold the device's longest message, registered if it needs that.
class Buffers {
 public:
  Buffers(Device& device, size_t count, uint64_t access);

  size_t count() const { return count_; }
  std::span<std::byte> operator[](size_t index) const {
    return {memory_.start() + index * bytes_, bytes_};
  }
  void* descriptor() const { return region_ ? region_->descriptor() : nullptr; }
  void deregister() { region_.reset(); }

 private:
  size_t count_;
  size_t bytes_;
  Mapping memory_;
  std::unique_ptr<Region> region_;
};

}  // namespace sluice::ofi
