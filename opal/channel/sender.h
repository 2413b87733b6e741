// Sends the messages of one channel. Each carries the acknowledgement for the other direction.
#pragma once

#include "opal/channel/window_state.h"
#include "opal/channel/worker_context.h"

namespace sluice {

struct AckState {
  uint32_t applied = 0;
  wire::Fault fault = wire::Fault::kNone;
  uint32_t refuser = 0;
  uint8_t faults = 0;
  bool fault_unsent = false;
  bool owed = false;  // the peer is waiting to hear of `applied`
};

class Sender {
 public:
  Sender(WorkerContext& context, const WindowState& state, ProcessName peer,
         wire::ChannelKind kind = wire::ChannelKind::kStraight)
      : ack{state.config.first_sequence},
        context_(context),
        state_(state),
        peer_(peer),
        kind_(kind) {}

  wire::ChannelKind kind() const { return kind_; }

  Endpoint& endpoint() {
    if (!endpoint_) endpoint_ = &context_.endpoint(peer_, state_.config.mailboxes);
    return *endpoint_;
  }

  uint64_t least_zero_copy() const {
    return endpoint_ ? endpoint_->least_zero_copy() : kNoZeroCopy;
  }

  // The caller keeps its hold on the message.
  void send(Message& message);
  void send_again(Message& message);
  void send_notice(const wire::Header& header);
  void send_notice(wire::Kind kind, uint32_t sequence = 0) {
    send_notice(wire::Header{.sequence = sequence, .kind = kind});
  }
  // The window has noted a loss.
  void send_loss();
  void sent(Message& message, bool succeeded);

  // Whether the transport has taken everything. Needs no lock.
  bool drained() const { return sending_.load(std::memory_order_acquire) == 0; }
  // Whether the transport may still read memory of the application's.
  bool sending_zero_copy() const { return zero_copy_sends_ > 0; }
  bool connected() const { return endpoint_ != nullptr; }
  // Empty while the peer is reachable. Connects, and with `probe` calls Endpoint::probe.
  std::string failure(bool probe);
  // The bytes of replies to the peer, in any window, that have not left.
  uint64_t& reply_bytes() { return context_.peers[peer_].reply_bytes; }

  AckState ack;

 private:
  Outcome hand_to_transport(Message& message);

  WorkerContext& context_;
  const WindowState& state_;
  ProcessName peer_;
  wire::ChannelKind kind_;
  Endpoint* endpoint_ = nullptr;
  std::atomic<uint32_t> sending_{0};
  uint32_t zero_copy_sends_ = 0;  // among the pending sends
  bool lost_message_ = false;
};

}  // namespace sluice
