#include "test/sim/random_programs.h"

#include <algorithm>

#include "test/model/generator.h"
#include "test/model/interpreter.h"
#include "test/sim/holders.h"
#include "test/sim/job.h"

namespace sim {
namespace {

namespace rma = sluice::rma;
using model::SyncCall;
using sluice::Action;
using sluice::rma::LockMode;

static_assert(static_cast<int>(model::Op::kNoOp) == static_cast<int>(sluice::Op::kNone));

rma::Basic basic_of(model::Element element) {
  using enum sluice::Element;
  using enum rma::Family;
  constexpr std::array kElements{
      kInt8,  kUint8, kInt16,  kUint16,     kInt32,         kUint32,   kInt64,  kUint64,   kUint8,
      kUint8, kFloat, kDouble, kLongDouble, kComplexDouble, kShortInt, kIntInt, kDoubleInt};
  constexpr std::array kFamilies{kCInteger, kCInteger, kByte, kLogical, kFloating, kComplex, kPair};
  const model::Traits& type = model::traits(element);
  return {kElements[static_cast<size_t>(element)], kFamilies[static_cast<size_t>(type.family)],
          type.name};
}

rma::Datatype datatype_of(const model::Layout& given, model::Element element) {
  const model::Traits& type = model::traits(element);
  sluice::Layout layout(given.runs.empty() ? type.extent : given.extent);
  const auto add_element = [&](int64_t offset) {
    layout.add({offset, static_cast<uint64_t>(type.first_bytes)});
    layout.add({offset + type.second_offset, static_cast<uint64_t>(type.second_bytes)});
  };
  if (given.runs.empty()) add_element(0);
  for (const model::Run& run : given.runs) {
    layout.begin_loop(run.blocks, run.stride);
    layout.begin_loop(run.length, type.extent);
    add_element(run.offset);
    layout.end_loop();
    layout.end_loop();
  }
  return {std::move(layout), basic_of(element), given.runs.empty()};
}

Action action_of(model::Call call) {
  constexpr std::array kActions{Action::kPut,
                                Action::kGet,
                                Action::kAccumulate,
                                Action::kFetchAccumulate,
                                Action::kFetchAccumulate,
                                Action::kCompareSwap};
  return kActions.at(static_cast<size_t>(call));
}

const char* name_of(SyncCall call) {
  constexpr std::array kNames{"MPI_Barrier",
                              "MPI_Win_fence",
                              "MPI_Win_post",
                              "MPI_Win_start",
                              "MPI_Win_complete",
                              "MPI_Win_wait",
                              "MPI_Win_test",
                              "MPI_Win_lock (shared)",
                              "MPI_Win_lock (exclusive)",
                              "MPI_Win_unlock",
                              "MPI_Win_lock_all",
                              "MPI_Win_unlock_all",
                              "MPI_Win_flush",
                              "MPI_Win_flush_all",
                              "MPI_Win_flush_local",
                              "MPI_Win_flush_local_all",
                              "MPI_Win_sync",
                              "MPI_Waitall",
                              "MPI_Testall"};
  return kNames.at(static_cast<size_t>(call));
}

// Does for the model what the component and the C API do for MPI.
class Backend final : public model::Backend {
 public:
  Backend(Thread& thread, Holders& holders)
      : thread_(thread), rank_(static_cast<int>(thread.rank())), holders_(holders) {}

  std::byte* open(const model::Program& program) override {
    using sluice::Flavor;
    constexpr std::array kFlavors{Flavor::kCreate, Flavor::kAllocate, Flavor::kDynamic,
                                  Flavor::kShared};
    const model::RankProgram& own = program.ranks[rank_];
    memory_.resize(own.bytes);
    starts_.resize(program.ranks.size());
    asked_.resize(program.ranks.size());
    sluice::WindowPlan plan;
    plan.flavor = kFlavors[static_cast<size_t>(program.flavor)];
    plan.unit = own.displacement_unit;
    if (plan.flavor == Flavor::kCreate) plan.base = memory_.data();
    if (plan.flavor != Flavor::kDynamic) plan.bytes = own.bytes;
    window_ = thread_.make_window(plan);
    if (plan.flavor != Flavor::kDynamic) return window_->base();

    for (const model::Zone& zone : own.zones) window_->attach(&memory_[zone.offset], zone.bytes());
    starts_[rank_] = reinterpret_cast<int64_t>(memory_.data());
    thread_.call("MPI_Allreduce",
                 [&] { thread_.allreduce_or(std::as_writable_bytes(std::span(starts_))); });
    return memory_.data();
  }

  void issue(const model::Operation& operation, model::Buffers buffers) override {
    std::array<std::byte, 2 * sluice::kLargestElement> both;
    if (operation.call == model::Call::kCompareAndSwap) {
      const int bytes = model::traits(operation.element).extent;
      std::copy_n(buffers.compare, bytes, std::copy_n(buffers.origin, bytes, both.begin()));
      buffers.origin = both.data();
    }
    thread_.call("an operation", [&] { communicate(operation, buffers); });
  }

  void synchronize(const model::Synchronization& sync) override {
    if (sync.call == SyncCall::kBarrier) return thread_.barrier();
    if (sync.call < SyncCall::kWaitRequests) {
      return thread_.call(name_of(sync.call), [&] { synchronize_window(sync); });
    }
    thread_.await(name_of(sync.call),
                  [&] { return std::ranges::all_of(requests_, &sluice::Request::done); });
    requests_.clear();
  }

  void close() override {
    thread_.call("MPI_Win_free", [&] { window_->close(); });
    window_.reset();
  }

 private:
  // The datatypes end with the call, as MPI allows.
  void communicate(const model::Operation& operation, model::Buffers buffers) {
    const Action action = action_of(operation.call);
    const bool reduces = action == Action::kAccumulate || action == Action::kFetchAccumulate;
    const sluice::Op op = reduces ? static_cast<sluice::Op>(operation.op) : sluice::Op::kNone;
    const int target = operation.target;
    const int64_t displacement = starts_[target] + operation.displacement;
    const rma::Datatype there = datatype_of(operation.target_layout, operation.element);
    if (!operation.by_request && operation.target_layout.runs.empty() &&
        operation.origin_layout.runs.empty() && operation.result_layout.runs.empty()) {
      return sluice::communicate_uniformly(
          *window_, {action, op, buffers.origin, buffers.result, operation.target_layout.count,
                     there, target, displacement});
    }
    const rma::Datatype origin = datatype_of(operation.origin_layout, operation.element);
    const rma::Datatype result = datatype_of(operation.result_layout, operation.element);
    sluice::Channel* const pending =
        window_->communicate({action,
                              op,
                              {buffers.origin, operation.origin_layout.count, &origin},
                              {buffers.result, operation.result_layout.count, &result},
                              target,
                              displacement,
                              {nullptr, operation.target_layout.count, &there},
                              operation.by_request});
    if (pending && operation.by_request)
      sluice::notify_when_done(*pending, &requests_.emplace_back());
  }

  void synchronize_window(const model::Synchronization& sync) {
    rma::Window& window = *window_;
    const model::Assertions asserts = sync.assertions;
    const auto group = [&] {
      return rma::Group(sync.group.size(), [&](size_t i) { return sync.group[i]; });
    };
    switch (sync.call) {
      case SyncCall::kFence: window.active().fence(asserts.no_precede, asserts.no_succeed); break;
      case SyncCall::kPost: window.active().post(group()); break;
      case SyncCall::kStart: window.active().start(group()); break;
      case SyncCall::kComplete: window.active().complete(); break;
      case SyncCall::kWait: window.active().wait(); break;
      case SyncCall::kTestUntilDone:
        while (!window.active().test()) continue;
        break;
      case SyncCall::kLockShared: lock(sync.target, LockMode::kShared, asserts.no_check); break;
      case SyncCall::kLockExclusive:
        lock(sync.target, LockMode::kExclusive, asserts.no_check);
        break;
      case SyncCall::kUnlock:
        holders_.released(rank_, sync.target);
        window.passive().unlock(sync.target);
        break;
      case SyncCall::kLockAll:
        std::ranges::fill(asked_, asserts.no_check ? LockMode::kNone : LockMode::kShared);
        window.passive().lock_all(asserts.no_check);
        break;
      case SyncCall::kUnlockAll:
        holders_.released_all(rank_);
        window.passive().unlock_all();
        break;
      case SyncCall::kFlush:
        window.passive().flush(sync.target);
        note_grant(sync.target);
        break;
      case SyncCall::kFlushAll: window.passive().flush_all(); break;
      case SyncCall::kFlushLocal: window.passive().flush_local(sync.target); break;
      case SyncCall::kFlushLocalAll: window.passive().flush_local_all(); break;
      default: window.passive().sync();
    }
  }

  void lock(int target, LockMode mode, bool unchecked) {
    asked_[target] = unchecked ? LockMode::kNone : mode;
    window_->passive().lock(target, mode, unchecked);
    if (target == rank_) note_grant(target);
  }

  void note_grant(int target) {
    if (asked_[target] != LockMode::kNone) holders_.granted(rank_, target, asked_[target]);
  }

  Thread& thread_;
  int rank_;
  Holders& holders_;
  std::vector<std::byte> memory_;
  std::vector<int64_t> starts_;
  std::vector<LockMode> asked_;  // by target, in the latest epoch on it
  std::deque<sluice::Request> requests_;
  std::unique_ptr<rma::Window> window_;
};

}  // namespace

uint64_t run_random_programs(model::Random& random) {
  Conditions conditions = draw_conditions(random, draw_rank_count(random, 1));
  if (random.one_in(4)) {
    for (ProcessConditions& process : conditions.processes) turn_cache_on(random, process.settings);
  }
  Job job(std::move(conditions));
  const model::Options options{job.conditions.ranks(), random.one_in(32) ? 8 : 1,
                               job.conditions.one_host()};
  const int windows = random.one_in(8) ? random.between(2, 3) : 1;
  std::vector<model::Program> programs(windows);
  for (model::Program& program : programs) program = model::generate(random.bits(), options);
  std::vector<Holders> holders(windows, Holders(options.ranks));
  return job.run(windows, [&](Thread& thread) {
    Backend backend(thread, holders[thread.index]);
    const std::string difference =
        model::run(programs[thread.index], static_cast<int>(thread.rank()), backend);
    require(difference.empty(), "the model disagrees in the program of ", difference);
  });
}

}  // namespace sim
