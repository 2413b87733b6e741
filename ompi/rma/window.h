// MPI's window semantics over the engine, in plain values. Misuse fails with its Cause before
// anything has changed, so the window stays usable.
#pragma once

#include "ompi/rma/active_target.h"
#include "ompi/rma/datatype.h"
#include "ompi/rma/passive_target.h"
#include "opal/engine/creation.h"
#include "opal/engine/routing.h"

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

// Where a contiguous call goes, once it has passed its checks.
struct Plain {
  Target* target = nullptr;
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

struct Segment {
  std::byte* base;
  uint64_t bytes;
  uint64_t unit;
};

// Operations are applied by the owner's CPU. MPI_BOTTOM stands for all addresses, and is not tried.
bool touchable(const void* base, uint64_t bytes);

class Window {
 public:
  // Collective. The hints complete the plan.
  Window(Process& process, LockOrder& lock_order, Collectives& group, WindowPlan plan, Hints given);
  // Collective, and before destruction unless the job is ending.
  void close();

  std::byte* base() const { return engine_->base(); }
  const char* name() const { return engine_->label.name; }
  const char* set_hint(std::string_view key, std::string_view typed);
  const char* hint(std::string_view key);

  void attach(void* base, uint64_t bytes);
  void detach(const void* base);
  // Without a rank, the first segment that is not empty.
  Segment shared_query(std::optional<int> rank);

  // Returns the channel on which a request for the call is still to end, if any.
  Channel* communicate(const Call& call);

  const Access& access() const { return access_; }
  PassiveTarget& passive() { return passive_; }
  ActiveTarget& active() { return active_; }

  // The common call: `count` of one predefined type on all sides. It has no target if it is misused
  // or empty, and then goes to communicate().
  [[gnu::always_inline]] static Plain check_plain(Target& target, Action action, Op op,
                                                  int64_t count, const Datatype& type,
                                                  int64_t displacement) {
    return check_plain(target, target.unit, target.bytes, action, op, count, type, displacement);
  }
  [[gnu::always_inline]] static Plain check_plain(Target& target, const uint64_t& unit,
                                                  const uint64_t& window_bytes, Action action,
                                                  Op op, int64_t count, const Datatype& type,
                                                  int64_t displacement) {
    const bool allowed =
        action == Action::kCompareSwap ? type.swappable : !is_atomic(action) || type.allows(op);
    // A negative count or displacement wraps beyond every window. So does `bytes - 1` of no bytes.
    int64_t signed_bytes = 0;
    int64_t product = 0;
    if (!allowed || __builtin_mul_overflow(count, int64_t{type.plain_bytes}, &signed_bytes) ||
        __builtin_mul_overflow(displacement, static_cast<int64_t>(unit), &product)) [[unlikely]] {
      return {};
    }
    const auto bytes = static_cast<uint64_t>(signed_bytes);
    const auto offset = static_cast<uint64_t>(product);
    uint64_t last = 0;
    if (__builtin_add_overflow(offset, bytes - 1, &last) || last >= window_bytes) [[unlikely]] {
      return {};
    }
    return {&target, offset, bytes};
  }
  // The engine's fast path, where the compiler can reduce it to code without a call: for a few
  // words, and a single thread. If false, nothing is done, and issue_plain() follows.
  [[gnu::always_inline]] bool try_short(OpKind kind, const Plain& plain, const void* origin,
                                        void* result) const {
    if (!is_short(plain.bytes) || plain.target->threads) [[unlikely]] {
      return false;
    }
    return try_issue(false, *engine_, *plain.target, kind, plain.offset,
                     static_cast<const std::byte*>(origin), static_cast<std::byte*>(result),
                     plain.bytes);
  }
  [[gnu::always_inline]] void issue_plain(OpKind kind, const Plain& plain, const void* origin,
                                          void* result) {
    issue_contiguous(*engine_, *plain.target, kind, plain.offset,
                     static_cast<const std::byte*>(origin), static_cast<std::byte*>(result),
                     plain.bytes);
  }

  // The same check and the engine's fast path, for a rank that this epoch reaches by its host. If
  // false, nothing is done, and communicate() follows.
  [[gnu::always_inline]] bool try_by_host(Action action, Op op, const void* origin, void* result,
                                          int64_t count, const Datatype& type, int rank,
                                          int64_t displacement) const {
    RoutedTarget* host = access_.if_routed(rank);
    if (!host) return false;
    const Plain plain = check_plain(*host, engine_->group.units[rank], engine_->bytes_of(rank),
                                    action, op, count, type, displacement);
    return plain.target && try_route(*engine_, *host, rank, {action, type.element_for(action), op},
                                     plain.offset, static_cast<const std::byte*>(origin),
                                     static_cast<std::byte*>(result), plain.bytes);
  }

 private:
  void require_flavor(Flavor flavor) const;

  const std::shared_ptr<sluice::Window> engine_;  // LockOrder shares it for the length of a wait
  Access access_{*engine_};
  Hints hints_;  // under the guard of `access_`
  PassiveTarget passive_;
  ActiveTarget active_{access_};
};

}  // namespace sluice::rma
