// The collective steps of making a window. What can fail on one rank alone is attempted, and is
// followed by a collective that tells all ranks, so that they fail together and with one cause.
#pragma once

#include <optional>

#include "opal/base/failure.h"
#include "opal/engine/collectives.h"

namespace sluice {

class Agreement {
 public:
  // `refusal` is a failure that this rank brings along.
  Agreement(Collectives& collectives, size_t gather_bytes, std::optional<Failure> refusal)
      : comm(collectives), gather_bytes_(gather_bytes), failure_(std::move(refusal)) {}

  // Does nothing once this rank has failed.
  template <class Step>
  void attempt(Step step) {
    try {
      if (!failure_) step();
    } catch (const std::exception&) {
      failure_ = current_failure();
    }
  }
  bool failed_here() const { return failure_.has_value(); }
  bool failed_together() const { return failed_together_; }

  // The rest is collective. `own` outlives the gather.
  Gather gather(Bytes own) { return {comm, own, gather_bytes_}; }
  template <class Value, class Visit>
  void for_each(const Value& own, Visit visit) {
    gather(std::as_bytes(std::span(&own, 1))).for_each([&](Rank rank, Bytes part) {
      visit(rank, load<Value>(part.data()));
    });
  }

  // A barrier that returns the bitwise or of what all gave, or else fails because some rank has.
  template <class Value = bool>
  Value agree(Value own = {}) {
    struct Vote {
      Value value;
      bool failed;
    };
    const Vote all = comm.combined(Vote{own, failed_here()});
    if (all.failed) fail_together();
    return all.value;
  }

  Rank lowest_with(bool flag) {
    Rank lowest = comm.size();
    for_each(flag, [&](Rank rank, bool its) { lowest = its ? std::min(lowest, rank) : lowest; });
    return lowest;
  }

  // All ranks know that some rank has failed. The lowest of those gives the cause.
  [[noreturn]] void fail_together() {
    const Rank culprit = lowest_with(failed_here());
    struct {
      Cause cause;
      std::array<char, 511> text;
    } reason{};
    if (failure_ && culprit == comm.rank()) {
      reason.cause = failure_->cause();
      std::string_view(failure_->what()).copy(reason.text.data(), reason.text.size() - 1);
    }
    reason = comm.combined(reason);
    failed_together_ = true;
    fail(reason.cause, "on rank ", culprit, ", ", std::string(reason.text.data()));
  }

  Collectives& comm;

 private:
  size_t gather_bytes_;
  std::optional<Failure> failure_;
  bool failed_together_ = false;
};

}  // namespace sluice
