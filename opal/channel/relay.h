// One routed batch at the partner that received it. The partner applies the parts for memory that
// it maps, each under its target's atomicity lock, and forwards the others to their targets. A part
// that must wait holds up no other.
#pragma once

#include "opal/channel/window_state.h"
#include "opal/channel/worker_context.h"
#include "opal/wire/sorted_batch.h"

namespace sluice {

// The caller holds the worker's lock.
class Relay {
 public:
  struct Outcome {
    wire::Fault fault = wire::Fault::kNone;
    uint32_t refuser = 0;  // the place that the fault is about
    bool check_failed = false;
  };

  // `check_failed` is as the origin's last batch left it.
  Relay(WorkerContext& context, WindowState& state, const wire::Header& header, Bytes body,
        bool check_failed);
  Relay(const Relay&) = delete;
  ~Relay();

  // Returns whether all parts are applied. It sends nothing.
  bool apply();
  // Sends the parts that have a credit.
  void forward();
  // Once all are applied.
  Outcome finish(std::span<std::byte> reply);

 private:
  using Part = wire::SortedBatch::Part;

  void apply_part(Part& part, const LocalRank& target, bool spin);

  WorkerContext& context_;
  WindowState& state_;
  std::shared_ptr<wire::SortedBatch> batch_;  // forwarded parts hold it too
  std::span<Part> left_;                      // from the first that is not applied
  uint32_t phase_;
  bool check_failed_;
  bool spun_ = false;  // for a lock, which is worth it only once
  bool all_forwarded_ = false;
};

}  // namespace sluice
