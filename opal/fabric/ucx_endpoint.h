// The UCP endpoint to one peer. Its worker destroys the handles.
#pragma once

#include <unordered_map>

#include "opal/fabric/joint_copy.h"
#include "opal/fabric/link_watch.h"
#include "opal/fabric/mailbox.h"
#include "opal/fabric/ucx_pinning.h"

namespace sluice {

// What all endpoints of a fabric share.
struct UcxTerms {
  PinningFallback pinning;
  bool lends = false;
  bool paced_tcp = false;
  bool has_neighbours = true;
  LinkWatch::Seconds patience{};  // a peer is lost when its host has been silent for so long
  CopyTarget copies{};
};

class UcxEndpoint final : public Endpoint {
 public:
  static constexpr unsigned kMessageId = 0;
  // Some CPUs copy many times slower to a place a few bytes further into its page than the source.
  // Large buffers and TCP's copy of a message both tend to begin with a page, so loans are shifted.
  static constexpr unsigned kPaddedMessageId = 1;
  static constexpr size_t kPaddingBytes = 512;
  // An empty message, whose arrival wakes a port for its mail.
  static constexpr unsigned kWakeUpId = 2;

  struct Peer {
    Bytes address;
    std::vector<IpAddress> host;
    SegmentHandle mailboxes;
    bool same_node;
  };

  UcxEndpoint(ucp_worker_h worker, const Peer& peer, UcxTerms& terms);

  Lane lane() const override { return lane_; }
  std::string transports() const override { return transports_; }
  std::string failure() const override;
  void probe() override;

  Outcome send(Bytes message, const Registration* registration, Completion& done) override;
  std::optional<Outcome> send_in_place(Bytes message, const OfferedMemory& store,
                                       Completion& done) override;
  bool paced() const override { return paced_; }
  uint64_t least_loan() const override { return least_loan_; }
  uint64_t least_lent_reply() const override;
  Outcome send_with_loan(Bytes head, Bytes loan, Completion& done) override;
  std::unique_ptr<RemoteKey> unpack(Bytes key, Reach reach) override;
  Outcome put(Bytes from, RemoteMemory into, Completion& done) override;
  Outcome get(std::span<std::byte> into, RemoteMemory from, Completion& done) override;
  Outcome atomic(NativeAtomic& atomic, RemoteMemory cell, Completion& done) override;
  uint64_t hand_over(Effect effect, Bytes operands, RemoteMemory cells, uint64_t guard) override;
  Outcome flush(Completion& done) override;

  // Lets the worker end with calls unfinished, and tell nobody.
  void disown_calls();

 private:
  using Parts = std::array<ucp_dt_iov_t, 3>;
  struct Call {
    Completion* done;
    std::unique_ptr<Parts> parts;  // which UCX reads until the call ends
  };

  ucp_ep_h connect(ucp_err_handling_mode_t mode);
  ucp_request_param_t call_params();
  ucp_request_param_t send_params();
  Outcome track(ucs_status_ptr_t started, Completion& done, std::unique_ptr<Parts> parts = {});
  Outcome track_copy(ucs_status_ptr_t started, size_t bytes, Completion& done);
  Outcome wake_if_asleep(MailSender::Posted posted, Completion& done);
  void read_lanes();
  size_t padding_for(size_t message_bytes);

  ucp_worker_h worker_;
  std::vector<std::byte> address_;
  ucp_ep_h handle_ = nullptr;
  // Made on first use. UCX 1.18 has no atomics on an endpoint that handles peer failure.
  ucp_ep_h atomics_handle_ = nullptr;
  ucs_status_t status_ = UCS_OK;
  Lane lane_;
  std::string transports_;
  bool tcp_only_ = false;
  bool last_was_long_ = false;
  bool paced_ = false;
  uint64_t least_loan_ = kNoLoans;
  std::optional<MailSender> mail_;
  LinkWatch link_;
  UcxTerms& terms_;
  bool severed_ = false;
  std::unordered_map<void*, Call> pending_;  // by UCX request
  std::unique_ptr<CopyOrigin> copies_;       // with the first single-copy key
  bool has_put_ = false;
};

}  // namespace sluice
