// MPI's window semantics over the engine, in plain values. Misuse fails with its Cause before
// anything has changed, so the window stays usable.
#pragma once

#include "ompi/rma/active_target.h"
#include "ompi/rma/datatype.h"
#include "ompi/rma/passive_target.h"
#include "opal/engine/creation.h"
#include "opal/engine/issue.h"

namespace sluice::rma {

struct Side {
  const void* address = nullptr;
  int64_t count = 0;
  const Datatype* type = nullptr;
};

// Any communication call. A get's buffer is its `result`. A compare-and-swap's `origin` holds the
// new value and then the expected one.
struct Call {
  Action action;
  Op op = Op::kNone;
  Side origin{};
  Side result{};
  int rank = 0;
  int64_t displacement = 0;
  Side target{};  // without an address
  bool with_request = false;
};

// The commonest call: the same count of the same predefined type on all sides.
struct UniformCall {
  Action action;
  Op op;
  const void* origin;
  void* result;
  int64_t count;
  const Datatype& type;
  int rank;
  int64_t displacement;
};

// A call that has passed its checks. It may have no bytes.
struct Admitted {
  Target& target;
  Operation operation;
};

struct Segment {
  std::byte* base;
  uint64_t bytes;
  uint64_t unit;
};

// False for memory that is unmapped or protected. MPI_BOTTOM stands for all addresses, and is not
// tried.
bool touchable(const void* base, uint64_t bytes);

class Window {
 public:
  // Collective. The hints complete the plan.
  Window(Process& process, LockOrder& lock_order, Collectives& group, WindowPlan plan, Hints given);
  // Collective, and before destruction unless the job is ending.
  void close();

  std::byte* base() const { return engine_->base(); }
  const char* name() const { return engine_->label().name; }
  const char* set_hint(std::string_view key, std::string_view typed);
  const char* hint(std::string_view key);

  void attach(void* base, uint64_t bytes);
  void detach(const void* base);
  // Without a rank, the first segment that is not empty.
  Segment shared_query(std::optional<int> rank);

  // Checks a call, and opens its target in the epoch.
  Admitted admit(const Call& call);
  // Admits a call whose buffers are in host memory, and issues it. Returns the channel on which a
  // request for it is still to end, if any.
  Channel* communicate(const Call& call);
  // The same with fewer checks, as long as the call passes them.
  [[gnu::always_inline]] void communicate(const UniformCall& call) {
    Target* target = access_.if_open_or_routed(call.rank);
    Operation operation;
    if (target && check(call, *target, target->routed, operation)) [[likely]] {
      issue(*engine_, *target, operation);
    } else {
      communicate(as_call(call));
    }
  }
  // The part of that which compiles to code without a call: a few words from a single thread, on
  // the engine's fast path to a target that the epoch has admitted. If false, nothing is done.
  // `routed` is the target's, and `known_bytes` the size of the call or zero. As constants, they
  // spare tests and keep the operands in registers.
  [[gnu::always_inline]] bool try_communicate(const UniformCall& call, Target& target, bool routed,
                                              uint64_t known_bytes = 0) const {
    Operation operation;
    if (target.threads || !check(call, target, routed, operation)) [[unlikely]] {
      return false;
    }
    if (known_bytes != 0) operation.bytes = known_bytes;
    return is_short(operation.bytes) && try_fast_path(false, routed, *engine_, target, operation);
  }

  sluice::Window& engine() const { return *engine_; }
  const Access& access() const { return access_; }
  PassiveTarget& passive() { return passive_; }
  ActiveTarget& active() { return active_; }

  // Describes a uniform call on memory of that unit and size. False if it is misused or empty.
  [[gnu::always_inline]] static bool check(const UniformCall& call, const uint64_t& unit,
                                           const uint64_t& window_bytes, Operation& operation) {
    const Datatype& type = call.type;
    const bool allowed = call.action == Action::kCompareSwap
                             ? type.swappable
                             : !is_atomic(call.action) || type.allows(call.op);
    // A negative count or displacement wraps beyond every window. So does `bytes - 1` of no bytes.
    int64_t bytes = 0;
    int64_t offset = 0;
    uint64_t last = 0;
    if (!allowed || __builtin_mul_overflow(call.count, int64_t{type.plain_bytes}, &bytes) ||
        __builtin_mul_overflow(call.displacement, static_cast<int64_t>(unit), &offset) ||
        __builtin_add_overflow(static_cast<uint64_t>(offset), static_cast<uint64_t>(bytes) - 1,
                               &last) ||
        last >= window_bytes) [[unlikely]] {
      return false;
    }
    operation = {.kind = {call.action, type.element_for(call.action), call.op},
                 .offset = static_cast<uint64_t>(offset),
                 .bytes = static_cast<uint64_t>(bytes),
                 .operands = static_cast<const std::byte*>(call.origin),
                 .results = static_cast<std::byte*>(call.result),
                 .rank = static_cast<Rank>(call.rank)};
    return true;
  }

  [[gnu::always_inline]] static Call as_call(const UniformCall& call) {
    if (!call.type.one_element) fail(Cause::kType, "the datatype must be a predefined one");
    return {call.action,
            call.op,
            {call.origin, call.count, &call.type},
            {call.result, call.count, &call.type},
            call.rank,
            call.displacement,
            {nullptr, call.count, &call.type}};
  }

 private:
  [[gnu::always_inline]] bool check(const UniformCall& call, const Target& target, bool routed,
                                    Operation& operation) const {
    return routed ? check(call, engine_->group().units[call.rank],
                          engine_->targets().bytes_of(call.rank), operation)
                  : check(call, target.unit, target.bytes, operation);
  }
  void require_flavor(Flavor flavor) const;

  const std::shared_ptr<sluice::Window> engine_;  // LockOrder shares it for the length of a wait
  Access access_{*engine_};
  Hints hints_;  // under the guard of `access_`
  PassiveTarget passive_;
  ActiveTarget active_{access_};
};

}  // namespace sluice::rma
