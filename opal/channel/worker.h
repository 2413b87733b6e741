// An interface, the channels mapped to it, and the one lock that guards them all.
#pragma once

#include <unordered_map>

#include "opal/channel/channel.h"
#include "opal/channel/signals.h"

namespace sluice {

struct Finished {
  Request* request;
  Cause outcome;
};

// The caller holds `mutex`, except where noted.
class Worker final : Receiver {
 public:
  enum class Poller : uint8_t { kApplication, kAssist };

  struct Setup {
    size_t index;
    uint64_t budget;
    uint64_t batch_bytes;
    Nanos batch_age;
    bool verbose;
    Pool::Readers batch_readers = Pool::Readers::kOwner;
  };

  Worker(Host& host, Transport& transport, const Directory& directory, const Setup& setup);
  ~Worker();

  void enlist(ChannelSet& set);
  void delist(const ChannelSet& set);

  // Receives, answers and sends aged batches. Returns how many things happened.
  unsigned poll(Poller poller = Poller::kApplication);
  // Retries the batches that wait at a gate.
  unsigned revisit();
  // Sets every outgoing buffer on its way back to the pool.
  void reclaim();

  // From now on a caller may not be the one thread that appends to a batch without the mutex.
  void distrust_callers();

  // Requests end here on any thread, and wait for an application thread to take them.
  void finish(Request* request, Cause outcome);
  bool any_finished() const { return !finished_.empty(); }
  std::vector<Finished> take_finished();

  // Whether something needs doing that no event of the interface will announce.
  bool needs_ticks() const {
    return !open.empty() || !stalled.empty() || !due.empty() || !due_signals.empty() ||
           context.unfinished > 0;
  }
  // The assist thread sleeps until `doorbell`, an eventfd, is written. Negative: it does not.
  void park_assist(int doorbell) { doorbell_ = doorbell; }
  void wake_assist_if_needed() {
    if (doorbell_ >= 0 && needs_ticks()) [[unlikely]] {
      ring();
    }
  }

  // Not empty once a message was lost for want of memory.
  const std::string& failure() const { return failure_; }
  void fail_with(const Failure& failure) { failure_ = failure.what(); }

  alignas(kCacheLine) Mutex mutex;
  WorkerContext context;
  List<Channel, &Channel::due_link> due;          // have something to answer
  List<Channel, &Channel::open_link> open;        // have an open batch; oldest first
  List<Channel, &Channel::lazy_link> lazy;        // have batches that nobody will acknowledge yet
  List<Channel, &Channel::stalled_link> stalled;  // have a batch at a gate; longest waiting first
  List<Signals, &Signals::due_link> due_signals;

 private:
  void receive(Bytes message) override;
  void deliver(ChannelSet& set, const wire::Header& header, Bytes body);
  unsigned poll_once(Poller poller);
  unsigned serve_due();
  void send_aged(Poller poller);
  void seize_and_send(Nanos opened_by);
  void ring();

  Nanos batch_age_;
  bool callers_distrusted_ = false;
  int doorbell_ = -1;
  std::unordered_map<uint64_t, ChannelSet*> windows_;
  std::vector<Finished> finished_;
  std::string failure_;
};

}  // namespace sluice
