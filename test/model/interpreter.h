// Runs one rank's part of a program on a backend, and compares all it sees with the prediction.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "backend.h"

namespace model {

class Interpreter {
 public:
  Interpreter(const Program& program, int rank, Backend& backend)
      : program_(program), rank_(rank), own_(program.ranks[rank]), backend_(backend) {}

  // Runs to the end even after a difference, so that no other rank is left waiting.
  std::string run() && {
    memory_ = backend_.open(program_);
    std::fill_n(memory_, own_.bytes, kWindowFill);
    for (const Zone& zone : own_.zones)
      for (int cell = 0; cell < zone.cells(); cell++)
        traits(zone.element).store(memory_ + zone.offset_of(cell), zone.initial[cell]);
    backend_.synchronize({SyncCall::kBarrier});
    for (; step_ < own_.steps.size(); step_++)
      std::visit([this](const auto& step) { execute(step); }, own_.steps[step_]);
    check_final_memory();
    backend_.close();
    return std::move(failure_);
  }

 private:
  // Distinct, so that a gap or padding copied from one side to the other shows.
  static constexpr std::byte kWindowFill{0xa5}, kOriginFill{0x3c}, kResultFill{0x69};

  // Memory that just covers a layout.
  class Buffer {
   public:
    Buffer(const Layout& layout, Element element, std::byte fill) {
      std::ptrdiff_t end = 0;
      layout.for_each_element(element, [&](std::ptrdiff_t offset) {
        lowest_ = std::min(lowest_, offset);
        end = std::max(end, offset + traits(element).extent);
      });
      bytes.assign(end - lowest_, fill);
    }
    std::byte* base() { return bytes.data() - lowest_; }
    std::vector<std::byte> bytes;

   private:
    std::ptrdiff_t lowest_ = 0;
  };

  struct InFlight {
    const Operation* operation;
    std::size_t step;
    Buffer origin, compare, result;
  };

  static void scatter(const std::vector<Value>& values, std::byte* base, const Layout& layout,
                      Element element) {
    auto value = values.begin();
    layout.for_each_element(
        element, [&](std::ptrdiff_t offset) { traits(element).store(base + offset, *value++); });
  }

  static bool holds_only(const std::vector<std::byte>& bytes, std::byte fill) {
    return std::all_of(bytes.begin(), bytes.end(), [fill](std::byte b) { return b == fill; });
  }

  void execute(const Operation& operation) {
    const Element element = operation.element;
    const std::vector<Value> operands = take_operands(operation, kept_);
    if (operation.call == Call::kLoad || operation.call == Call::kStore) {
      std::byte* base = memory_ + operation.displacement * own_.displacement_unit;
      if (operation.call == Call::kStore)
        scatter(operands, base, operation.target_layout, element);
      else
        examine(operation, step_, base, operation.target_layout);
      return;
    }
    const Layout compare{operation.call == Call::kCompareAndSwap, 0, {}};
    InFlight& flight = in_flight_.emplace_back(
        InFlight{&operation, step_, Buffer(operation.origin_layout, element, kOriginFill),
                 Buffer(compare, element, kOriginFill),
                 Buffer(operation.result_layout, element, kResultFill)});
    scatter(operands, flight.origin.base(), operation.origin_layout, element);
    if (compare.count > 0) traits(element).store(flight.compare.base(), operation.compare);
    backend_.issue(operation, {flight.origin.base(), flight.compare.base(), flight.result.base()});
  }

  void execute(const Synchronization& sync) {
    backend_.synchronize(sync);
    auto unfinished = in_flight_.begin();
    for (InFlight& flight : in_flight_) {
      if (completes(sync, *flight.operation))
        finish(flight);
      else
        std::swap(*unfinished++, flight);
    }
    in_flight_.erase(unfinished, in_flight_.end());
  }

  void execute(const ExpectEqualGrowth& check) {
    const auto growth = [&](std::size_t i) {
      const auto now = static_cast<std::uint64_t>(kept_.at(i).first);
      const auto before = static_cast<std::uint64_t>(check.baseline[i].first);
      return narrowed(traits(check.element), {static_cast<std::int64_t>(now - before), 0});
    };
    for (std::size_t i = 1; i < check.baseline.size(); i++)
      if (growth(i) != growth(0)) fail(step_, "a reader saw a writer's epoch half done");
    kept_.clear();
  }

  static bool completes(const Synchronization& sync, const Operation& operation) {
    switch (sync.call) {
      case SyncCall::kFence:
      case SyncCall::kComplete:
      case SyncCall::kUnlockAll:
      case SyncCall::kFlushAll:
      case SyncCall::kFlushLocalAll: return true;
      case SyncCall::kUnlock:
      case SyncCall::kFlush:
      case SyncCall::kFlushLocal: return operation.target == sync.target;
      case SyncCall::kWaitRequests:
      case SyncCall::kTestRequests: return operation.by_request;
      default: return false;
    }
  }

  void finish(InFlight& flight) {
    const Operation& operation = *flight.operation;
    std::byte* result = flight.result.base();
    examine(operation, flight.step, result, operation.result_layout);
    operation.result_layout.for_each_element(operation.element, [&](std::ptrdiff_t offset) {
      blank(traits(operation.element), result + offset, kResultFill);
    });
    if (!holds_only(flight.result.bytes, kResultFill))
      fail(flight.step, "a gap or padding of the result buffer was written");
    // The buffer is the program's again: an implementation that still reads it sends nonsense.
    std::fill(flight.origin.bytes.begin(), flight.origin.bytes.end(), kOriginFill);
  }

  void examine(const Operation& operation, std::size_t step, const std::byte* base,
               const Layout& layout) {
    std::size_t index = 0;
    layout.for_each_element(operation.element, [&](std::ptrdiff_t offset) {
      const Value got = traits(operation.element).load(base + offset);
      if (operation.fetched == Fetched::kKeep) kept_.push_back(got);
      if (operation.fetched == Fetched::kCompare && got != operation.expected[index])
        differs(step, operation.target, operation.zone, index, got, operation.expected[index]);
      index++;
    });
  }

  void check_final_memory() {
    std::vector<std::byte> image(memory_, memory_ + own_.bytes);
    for (int number = 0; number < static_cast<int>(own_.zones.size()); number++) {
      const Zone& zone = own_.zones[number];
      for (int cell = 0; cell < zone.cells(); cell++) {
        std::byte* at = &image[zone.offset_of(cell)];
        const Value got = traits(zone.element).load(at);
        if (got != zone.final[cell]) differs(step_, rank_, number, cell, got, zone.final[cell]);
        blank(traits(zone.element), at, kWindowFill);
      }
    }
    if (!holds_only(image, kWindowFill)) fail(step_, "a gap or padding of the window was written");
  }

  void differs(std::size_t step, int target, int zone, std::size_t index, Value got, Value want) {
    using std::to_string;
    const auto text = [](Value v) { return to_string(v.first) + "," + to_string(v.second); };
    fail(step, std::string(traits(program_.ranks[target].zones[zone].element).name) + " " +
                   to_string(index) + " read from zone " + to_string(zone) + " of rank " +
                   to_string(target) + " is " + text(got) + ", expected " + text(want));
  }

  void fail(std::size_t step, const std::string& what) {
    if (!failure_.empty()) return;
    using std::to_string;
    failure_ = "seed " + to_string(program_.seed) + ", rank " + to_string(rank_) + ", step " +
               to_string(step) + " of " + to_string(own_.steps.size()) + ": " + what;
  }

  const Program& program_;
  int rank_;
  const RankProgram& own_;
  Backend& backend_;
  std::byte* memory_ = nullptr;
  std::size_t step_ = 0;
  std::vector<InFlight> in_flight_;
  std::vector<Value> kept_;
  std::string failure_;
};

// Returns the first difference, with the seed, or nothing. Every rank must call it.
inline std::string run(const Program& program, int rank, Backend& backend) {
  return Interpreter(program, rank, backend).run();
}

}  // namespace model
