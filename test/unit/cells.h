// A window for the ranks of a threaded job, with the calls that its tests make.
#pragma once

#include "test/model/plain_call.h"
#include "test/unit/threaded_job.h"

namespace threaded {

using rma::LockMode;

inline constexpr size_t kThreads = 3;

// A window of zeroed 64-bit cells. Making it and ending it are collective.
class Cells {
 public:
  Cells(Seat& seat, size_t count, Flavor flavor = Flavor::kCreate)
      : seat_(seat),
        memory_(count),
        window_(seat.member.process, seat.member.lock_order, seat, plan(flavor),
                rma::Hints(seat.member.process.settings)) {
    std::fill_n(own(), count, 0);
    seat.barrier();
  }
  ~Cells() { window_.close(); }

  rma::Window* operator->() { return &window_; }
  int64_t* own() { return reinterpret_cast<int64_t*>(window_.base()); }

  void add(int rank, int64_t cell, int64_t value) {
    call(Action::kAccumulate, Op::kSum, &value, nullptr, 1, rank, cell);
  }
  void put(int rank, int64_t cell, std::span<const int64_t> values) {
    call(Action::kPut, Op::kNone, values.data(), nullptr, values.size(), rank, cell);
  }
  void get(int rank, int64_t cell, std::span<int64_t> values) {
    call(Action::kGet, Op::kNone, nullptr, values.data(), values.size(), rank, cell);
  }
  int64_t fetch_and_add(int rank, int64_t cell, int64_t value) {
    int64_t before = -1;
    call(Action::kFetchAccumulate, Op::kSum, &value, &before, 1, rank, cell);
    window_.passive().flush_local(rank);
    return before;
  }

  void request_fetch_and_add(int rank, int64_t value, int64_t& before, Request& request) {
    const rma::Datatype* type = &long_type();
    if (Channel* pending = window_.communicate({Action::kFetchAccumulate,
                                                Op::kSum,
                                                {&value, 1, type},
                                                {&before, 1, type},
                                                rank,
                                                0,
                                                {nullptr, 1, type},
                                                true})) {
      notify_when_done(*pending, &request);
    } else {
      request.done = true;
    }
  }

  // Runs `body` in a lock_all epoch, and returns when all ranks have ended theirs.
  void share_epoch(const std::function<void(size_t)>& body) {
    window_.passive().lock_all(false);
    in_threads(kThreads, body);
    window_.passive().unlock_all();
    seat_.barrier();
  }

 private:
  WindowPlan plan(Flavor flavor) {
    WindowPlan made;
    made.flavor = flavor;
    if (flavor == Flavor::kCreate) made.base = reinterpret_cast<std::byte*>(memory_.data());
    made.bytes = memory_.size() * sizeof(int64_t);
    made.unit = sizeof(int64_t);
    return made;
  }

  // Out of line, like the front end.
  [[gnu::noinline]] void call(Action action, Op op, const int64_t* origin, int64_t* result,
                              uint32_t count, int rank, int64_t cell) {
    communicate_uniformly(window_, {action, op, origin, result, count, long_type(), rank, cell});
  }

  Seat& seat_;
  std::vector<int64_t> memory_;
  rma::Window window_;
};

}  // namespace threaded
