// MPI's window semantics over the engine, in plain values. Misuse fails with its Cause before
// anything has changed, so the window stays usable.
#pragma once

#include "ompi/rma/datatype.h"
#include "ompi/rma/epochs.h"
#include "ompi/rma/hints.h"
#include "ompi/rma/lock_all.h"
#include "ompi/rma/lock_order.h"
#include "opal/engine/completion.h"
#include "opal/engine/creation.h"
#include "opal/engine/issue.h"
#include "opal/engine/wait.h"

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
  uint32_t unit;
};

// Each member of a group, as a rank of the window.
using Group = Progression;

class Window : LockOrder::Holder {
 public:
  // Collective. The hints complete the plan.
  Window(Process& process, LockOrder& lock_order, Collectives& group, WindowPlan plan, Hints given);
  virtual ~Window();
  // Collective, and before destruction unless the job is ending.
  void close();

  std::byte* base() const { return engine_.base(); }
  const char* name() const { return engine_.label.name; }
  const char* set_hint(std::string_view key, std::string_view typed);
  const char* hint(std::string_view key);

  void attach(void* base, uint64_t bytes);
  void detach(const void* base);
  // Without a rank, the first segment that is not empty.
  Segment shared_query(std::optional<int> rank) const;

  // Returns whether a request for the call is still to end, by notify().
  bool communicate(const Call& call);
  void notify(int rank, Request* request);

  // The target, if this epoch has already admitted operations on it.
  [[gnu::always_inline]] Target* if_open(int rank) const {
    Target* target = if_known(rank);
    return target && target->access.open_in.load(std::memory_order_acquire) == epochs_.number()
               ? target
               : nullptr;
  }
  // The common call: `count` of one predefined type on all sides. It has no target if it needs more
  // thought, and then goes to communicate().
  [[gnu::always_inline]] static Plain check_plain(Target& target, Action action, Op op, int count,
                                                  const Datatype& type, int64_t displacement) {
    const bool allowed =
        action == Action::kCompareSwap ? type.swappable : !is_atomic(action) || type.allows(op);
    // A negative count or displacement wraps beyond every window. So does `bytes - 1` of no bytes.
    const auto bytes = static_cast<uint64_t>(int64_t{count} * type.plain_bytes);
    int64_t product = 0;
    if (!allowed || __builtin_mul_overflow(displacement, static_cast<int64_t>(target.unit),
                                           &product)) [[unlikely]] {
      return {};
    }
    const auto offset = static_cast<uint64_t>(product);
    uint64_t last = 0;
    if (__builtin_add_overflow(offset, bytes - 1, &last) || last >= target.bytes) [[unlikely]] {
      return {};
    }
    return {&target, offset, bytes};
  }
  // The same for what may be the epoch's first access to the rank, which can wait or fail.
  Plain open_plain(OpKind kind, int count, const Datatype& type, int rank, int64_t displacement) {
    Target* target = if_known(rank);
    if (!target) return {};
    const Plain plain = check_plain(*target, kind.action, kind.op, count, type, displacement);
    if (plain.target) opened(rank);
    return plain;
  }
  // Cannot fail or wait. If false, nothing is done, and issue_plain() follows.
  [[gnu::always_inline]] bool try_short(OpKind kind, const Plain& plain, const void* origin,
                                        void* result) const {
    return try_issue_short(engine_, *plain.target, kind, plain.offset,
                           static_cast<const std::byte*>(origin), static_cast<std::byte*>(result),
                           plain.bytes);
  }
  [[gnu::always_inline]] void issue_plain(OpKind kind, const Plain& plain, const void* origin,
                                          void* result) {
    issue_contiguous(engine_, *plain.target, kind, plain.offset,
                     static_cast<const std::byte*>(origin), static_cast<std::byte*>(result),
                     plain.bytes);
  }

  // The commonest lock and unlock on a node. They cannot fail or wait. If false, nothing is done,
  // and lock() or unlock() follows.
  [[gnu::always_inline]] bool try_lock_neighbour(int rank, LockMode mode) {
    Target* target = if_known(rank);
    if (!target || !target->plain_local_peer || hints_.no_locks || !lock_order_.settled() ||
        fence_unsettled() || !epochs_.idle() || engine_.lost() ||
        (mode == LockMode::kExclusive && !lock_all_.try_enter(mode))) {
      return false;
    }
    if (!target->control->lock.enter_at_once(mode)) {
      if (mode == LockMode::kExclusive) lock_all_.leave();
      return false;
    }
    epochs_.lock_when_idle();
    note_holder(*target, mode);
    target->access.lock.store(mode, std::memory_order_relaxed);
    target->access.unchecked = false;
    target->access.open_in.store(epochs_.number(), std::memory_order_release);
    return true;
  }
  [[gnu::always_inline]] bool try_unlock_neighbour(int rank) {
    Target* target = if_open(rank);
    if (!target || !target->plain_local_peer || target->access.unchecked ||
        epochs_.access() != Epochs::Access::kLocks || !engine_.skip_poll()) {
      return false;
    }
    const LockMode mode = target->access.lock.load(std::memory_order_relaxed);
    target->control->lock.release(mode);
    if (mode == LockMode::kExclusive) lock_all_.leave();
    target->access.open_in.store(0, std::memory_order_relaxed);
    target->access.lock.store(LockMode::kNone, std::memory_order_relaxed);
    epochs_.unlock();
    return true;
  }
  // The same for a flush.
  [[gnu::always_inline]] bool try_flush_directly(int rank) {
    const Target* target = if_open(rank);
    if (!target || target->channel || !epochs_.passive() ||
        engine_.channels.state.refusals.any() || engine_.lost() || !engine_.skip_poll()) {
      return false;
    }
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return true;
  }

  // passive.cc. `unchecked` is MPI_MODE_NOCHECK.
  void lock(int rank, LockMode mode, bool unchecked);
  void unlock(int rank);
  void lock_all(bool unchecked);
  void unlock_all();
  void flush(int rank) {
    sluice::flush(engine_, locked(rank));
    engine_.raise_errors();
  }
  void flush_all() {
    require_passive();
    sluice::flush_all(engine_);
    engine_.raise_errors();
  }
  void flush_local(int rank);
  void flush_local_all();
  void sync();

  // active.cc
  uint64_t rank_of(ProcessName name);
  void fence(bool no_precede, bool no_succeed);
  void start(Group targets);
  void complete();
  void post(Group origins);
  void wait();
  bool test();

 private:
  GuardIf guard_state() { return {engine_.threads, mutex_}; }

  Target* if_known(int rank) const {
    const auto place = static_cast<Rank>(rank);
    if (place < first_targets_.size()) [[likely]] {
      return first_targets_[place].load(std::memory_order_acquire);
    }
    return place < size_ ? engine_.find_target(place) : nullptr;
  }
  // From here on the rank is known.
  Target& target_to_open(int rank);
  Target& opened(int rank) {
    Target* target = if_open(rank);
    return target ? *target : open(rank);
  }
  Target& locked(int rank) {
    if (!epochs_.passive()) [[unlikely]] {
      refuse_outside_passive(rank);
    }
    return opened(rank);
  }
  void require_passive() const {
    if (!epochs_.passive()) [[unlikely]] {
      refuse_outside_passive(0);
    }
  }
  [[noreturn]] void refuse_outside_passive(int rank) const;
  [[noreturn]] void refuse_rank(int rank) const;
  void require_rank(int rank) const {
    if (static_cast<Rank>(rank) >= size_) refuse_rank(rank);
  }
  void require_flavor(Flavor flavor) const;
  Target& open(int rank);

  void require_locks_allowed() const;
  bool holds_lock(const Target* wanted) override;
  void enter_mode(LockMode mode, const Target* wanted);
  void end_lock(Target& target);
  void note_holder(Target& target, LockMode mode) const {
    if (mode == LockMode::kExclusive)
      target.control->writer.store(engine_.rank(), std::memory_order_relaxed);
  }
  void acquire_directly(Target& target, LockMode mode);
  void release_directly(Target& target, LockMode mode, bool unchecked);

  bool fence_unsettled() const { return fence_unsettled_.load(std::memory_order_relaxed); }
  void await_fence(const Target& target);
  void await_post(const Target& target);
  void fence_with_markers(uint32_t number);
  void meet_local_peers(uint32_t number);
  wire::Flags close_flags(wire::Flags flag) const;
  Handshake handshake_with(Rank origin);

  std::shared_ptr<sluice::Window> owned_engine_;
  sluice::Window& engine_;
  Rank size_;
  Epochs epochs_;
  LockOrder& lock_order_;
  LockAll lock_all_{engine_};
  Tests tests_;                               // by MPI_Win_test
  std::atomic<bool> fence_unsettled_{false};  // a local peer may not be through the last fence

  Mutex mutex_;  // over the epochs, the hints and all below; never held during a wait
  Hints hints_;
  bool holds_lock_all_ = false;  // granted, and not only asserted
  Group targets_;
  Group origins_;
  std::unordered_map<ProcessName, Rank> irregular_ranks_;  // filled by the first group
  uint32_t marked_fences_ = 0;

  // The engine's table again, in place: the loads that lead to a target bound the rate of calls.
  std::array<std::atomic<Target*>, 256> first_targets_{};
};

}  // namespace sluice::rma
