// A window of 64-bit cells that start at zero, for programs written by hand.
#pragma once

#include <algorithm>

#include "test/sim/job.h"

namespace sim {

class Cells {
 public:
  using Values = std::span<const int64_t>;
  using Results = std::span<int64_t>;

  // Collective. The flavor is create or allocate.
  Cells(Thread& thread, sluice::Flavor flavor, size_t count) {
    sluice::WindowPlan plan;
    plan.flavor = flavor;
    plan.unit = sizeof(int64_t);
    plan.bytes = count * plan.unit;
    if (flavor == sluice::Flavor::kCreate) {
      memory_.resize(count);
      plan.base = reinterpret_cast<std::byte*>(memory_.data());
    }
    window_ = thread.make_window(plan);
    own = {reinterpret_cast<int64_t*>(window_->base()), count};
    std::ranges::fill(own, 0);
    thread.barrier();
  }

  // Collective. Another window over memory that is in one already.
  Cells(Thread& thread, Results memory) : own(memory) {
    sluice::WindowPlan plan;
    plan.base = reinterpret_cast<std::byte*>(memory.data());
    plan.unit = sizeof(int64_t);
    plan.bytes = memory.size_bytes();
    window_ = thread.make_window(plan);
  }

  // The calls of one thread on the window.
  class View {
   public:
    View(Thread& thread, sluice::rma::Window& window) : thread_(thread), window_(window) {}

    void put(int rank, int64_t cell, Values values) {
      issue("MPI_Put", Action::kPut, Op::kNone, rank, cell, values, {});
    }
    void get(int rank, int64_t cell, Results results) {
      issue("MPI_Get", Action::kGet, Op::kNone, rank, cell, {}, results);
    }
    void add(int rank, int64_t cell, Values values) {
      issue("MPI_Accumulate", Action::kAccumulate, Op::kSum, rank, cell, values, {});
    }
    void swap(int rank, int64_t cell, Values values, Results results) {
      issue("MPI_Get_accumulate", Action::kFetchAccumulate, Op::kReplace, rank, cell, values,
            results);
    }
    void fetch(int rank, int64_t cell, Results results) {
      issue("MPI_Get_accumulate", Action::kFetchAccumulate, Op::kNone, rank, cell, {}, results);
    }

    void lock(int rank, sluice::rma::LockMode mode) {
      thread_.call("MPI_Win_lock", [&] { window_.passive().lock(rank, mode, false); });
    }
    void unlock(int rank) {
      thread_.call("MPI_Win_unlock", [&] { window_.passive().unlock(rank); });
    }
    void lock_all() {
      thread_.call("MPI_Win_lock_all", [&] { window_.passive().lock_all(false); });
    }
    void unlock_all() {
      thread_.call("MPI_Win_unlock_all", [&] { window_.passive().unlock_all(); });
    }
    void flush(int rank) {
      thread_.call("MPI_Win_flush", [&] { window_.passive().flush(rank); });
    }
    void flush_local(int rank) {
      thread_.call("MPI_Win_flush_local", [&] { window_.passive().flush_local(rank); });
    }
    void flush_all() {
      thread_.call("MPI_Win_flush_all", [&] { window_.passive().flush_all(); });
    }
    void fence(bool no_precede = false) {
      thread_.call("MPI_Win_fence", [&] { window_.active().fence(no_precede, false); });
    }
    void close() {
      thread_.call("MPI_Win_free", [&] { window_.close(); });
    }

   private:
    using Action = sluice::Action;
    using Op = sluice::Op;

    void issue(const char* name, Action action, Op op, int rank, int64_t cell, Values values,
               Results results) {
      const auto count = static_cast<uint32_t>(std::max(values.size(), results.size()));
      const sluice::rma::Datatype& type = sluice::long_type();
      thread_.call(name, [&] {
        sluice::communicate_uniformly(
            window_, {action, op, values.data(), results.data(), count, type, rank, cell});
      });
    }

    Thread& thread_;
    sluice::rma::Window& window_;
  };

  View used_by(Thread& thread) { return {thread, *window_}; }

  Results own;

 private:
  std::vector<int64_t> memory_;
  std::unique_ptr<sluice::rma::Window> window_;
};

inline constexpr std::array<int64_t, 1> kOne{1};

}  // namespace sim
