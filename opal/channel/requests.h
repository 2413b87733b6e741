// The front end's requests that wait for operations of one channel. They end in order.
#pragma once

#include <list>
#include <optional>

#include "opal/channel/window_state.h"
#include "opal/channel/worker_context.h"

namespace sluice {

// A point in a channel's two streams: its batches and its one-sided transfers.
struct Ticket {
  uint32_t sequence;
  uint64_t transfer;
};

// The caller holds the worker's lock.
class Requests {
 public:
  Requests(WorkerContext& context, const WindowState& state) : context_(context), state_(state) {}

  bool empty() const { return pending_.empty(); }
  // When the oldest was made or the last one ended, whichever is later.
  std::optional<Nanos> waiting_since() const {
    return empty() ? std::nullopt : std::optional(since_);
  }

  // It waits for `ticket`, and for the channel's deferred copies up to the number `last_deferred`.
  void add(Request* request, LastStep last_step, Ticket ticket, uint64_t last_deferred) {
    if (empty()) since_ = context_.runtime.now();
    pending_.push_back({request, std::move(last_step), ticket, last_deferred});
    context_.queues.requests.fetch_add(1, std::memory_order_relaxed);
  }

  // So many deferred copies have started by now, and `ticket` covers them.
  void note_copies_started(uint64_t started, Ticket ticket) {
    if (started == started_) return;
    for (Pending& waiting : pending_) {
      if (waiting.last_deferred <= started_ || waiting.last_deferred > started) continue;
      if (at_least(ticket.sequence, waiting.ticket.sequence))
        waiting.ticket.sequence = ticket.sequence;
      waiting.ticket.transfer = ticket.transfer;
    }
    started_ = started;
  }

  // Hands those whose tickets are reached to the worker. With `fail_rest`, the others fail.
  template <class Reached>
  void finish(Reached reached, bool fail_rest) {
    const size_t before = pending_.size();
    for (; !empty(); pending_.pop_front()) {
      Pending& oldest = pending_.front();
      const bool done = oldest.last_deferred <= started_ && reached(oldest.ticket);
      if (!done && !fail_rest) break;
      context_.queues.finished.push_back({oldest.request, std::move(oldest.last_step),
                                          done ? Cause::kNone : Cause::kPeer, since_,
                                          state_.sites});
    }
    if (pending_.size() != before) since_ = context_.runtime.now();
  }

 private:
  struct Pending {
    Request* request;
    LastStep last_step;
    Ticket ticket;
    uint64_t last_deferred;
  };

  WorkerContext& context_;
  const WindowState& state_;
  std::list<Pending> pending_;
  Nanos since_ = 0;
  uint64_t started_ = 0;
};

}  // namespace sluice
