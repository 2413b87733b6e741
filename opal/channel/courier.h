// Sends the messages of one channel. Each carries the acknowledgement for the other direction.
#pragma once

#include "opal/channel/exposure.h"
#include "opal/channel/station.h"

namespace sluice {

struct Receipt {
  uint32_t applied = 0;
  wire::Fault fault = wire::Fault::kNone;
  uint8_t faults = 0;
  bool fault_unsent = false;
  bool owed = false;  // the peer is waiting to hear of `applied`
};

class Courier {
 public:
  Courier(Station& station, const Exposure& exposure, ProcessName peer)
      : receipt{exposure.terms.first_sequence},
        station_(station),
        exposure_(exposure),
        peer_(peer) {}

  Endpoint& endpoint() { return endpoint_ ? *endpoint_ : *(endpoint_ = &station_.endpoint(peer_)); }

  // It never connects.
  uint64_t least_loan() const { return endpoint_ ? endpoint_->least_loan() : kNoLoans; }

  // The caller keeps its hold on the message.
  void send(Message& message);
  void send_again(Message& message);
  void send_notice(const wire::Header& header);
  void send_notice(wire::Kind kind, uint32_t sequence = 0) {
    send_notice({.sequence = sequence, .kind = kind});
  }
  // The window has noted a loss.
  void send_loss();
  void sent(Message& message, bool succeeded);

  // Whether the fabric has taken everything. Needs no lock.
  bool drained() const { return sending_.load(std::memory_order_acquire) == 0; }
  // Whether the fabric may still read memory of the application's.
  bool lending() const { return loans_ > 0; }
  bool connected() const { return endpoint_ != nullptr; }
  // Empty while the peer is reachable. Connects, and with `probe` calls Endpoint::probe.
  std::string failure(bool probe);
  // The bytes of replies to the peer, in any window, that have not left.
  uint64_t& reply_bytes() { return station_.peers[peer_].reply_bytes; }

  Receipt receipt;

 private:
  Outcome hand_to_fabric(Message& message);

  Station& station_;
  const Exposure& exposure_;
  ProcessName peer_;
  Endpoint* endpoint_ = nullptr;
  std::atomic<uint32_t> sending_{0};
  uint32_t loans_ = 0;  // among those
  bool lost_message_ = false;
};

}  // namespace sluice
