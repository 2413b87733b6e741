// The UCP endpoint to one peer. Its worker destroys the handles.
#pragma once

#include <unordered_map>

#include "opal/transport/ucx/context.h"
#include "opal/transport/ucx/lanes.h"
#include "opal/transport/ucx/pinning.h"

namespace sluice {

// What all endpoints of a transport share.
struct UcxConfig {
  UcxContext& context;
  PinningFallback pinning;
  bool zero_copy = false;
  // UCX's own thread sets up incoming connections. It shares a count with emulated puts, gets and
  // atomics, which lock it only in a UCX that was built with --enable-mt.
  std::atomic<bool> may_emulate;
  std::atomic<uint32_t> datagram_bytes{0};  // what the smallest receive buffer holds of a message
};

class UcxEndpoint final : public Endpoint {
 public:
  static constexpr unsigned kMessageId = 0;

  struct Peer {
    Bytes address;
    std::vector<IpAddress> host;
    bool same_host;
  };

  UcxEndpoint(ucp_worker_h worker, const Peer& peer, UcxConfig& config);

  LinkKind link() const override { return link_kind_; }
  std::string transports() const override { return transports_; }
  std::string failure() const override;
  void probe() override;

  Outcome send(const Outgoing& message, Completion& done) override;
  uint32_t longest_whole_message() const override { return longest_whole_message_; }
  uint64_t least_zero_copy() const override { return least_zero_copy_; }
  std::unique_ptr<RemoteKey> unpack(Bytes key, AccessMethod method) override;
  Outcome put(Bytes from, RemoteMemory into, Completion& done) override;
  Outcome get(std::span<std::byte> into, RemoteMemory from, Completion& done) override;
  Outcome atomic(NativeAtomic& atomic, RemoteMemory cell, Completion& done) override;
  Outcome flush(Completion& done) override;

  // Lets the worker end with calls unfinished, and tell nobody.
  void disown_calls();

 private:
  using Parts = std::array<ucp_dt_iov_t, 2>;
  struct Call {
    Completion* done;
    std::unique_ptr<Parts> parts;  // which UCX reads until the call ends
  };

  ucp_ep_h connect(ucp_err_handling_mode_t mode);
  ucp_request_param_t call_params();
  Outcome track(ucs_status_ptr_t started, Completion& done, std::unique_ptr<Parts> parts = {});
  Outcome track_copy(ucs_status_ptr_t started, size_t bytes, Completion& done);
  void note_failure(ucs_status_t status);
  void read_lanes();
  bool may_copy(size_t bytes);

  ucp_worker_h worker_;
  std::vector<std::byte> address_;
  ucp_ep_h handle_ = nullptr;
  // Made on first use. UCX 1.18 has no atomics on an endpoint that handles peer failure.
  ucp_ep_h atomics_handle_ = nullptr;
  ucs_status_t status_ = UCS_OK;
  std::string complaint_;  // what UCX would have printed about that
  LinkKind link_kind_;
  std::string transports_;
  uint32_t longest_whole_message_ = 8 << 10;
  bool registers_ = false;  // UCX would register a long message, to send it without a copy
  uint64_t least_zero_copy_ = kNoZeroCopy;
  LinkWatch link_;
  UcxConfig& config_;
  bool severed_ = false;
  std::unordered_map<void*, Call> pending_;  // by UCX request
};

}  // namespace sluice
