// The plain model: each operation takes effect at once, in the order the steps are appended.
// The generator only writes programs whose checked results are the same in every legal order.
#pragma once

#include <utility>
#include <vector>

#include "program.h"

namespace model {

class Sequential {
 public:
  // While steps are appended, each zone's `final` is its present content.
  explicit Sequential(Program& program) : program_(program), kept_(program.ranks.size()) {}

  void append(int rank, Operation operation) {
    RankProgram& target = program_.ranks[operation.target];
    Zone& zone = target.zones[operation.zone];
    const std::ptrdiff_t start = operation.displacement * target.displacement_unit - zone.offset;
    const std::vector<Value> operands = take_operands(operation, kept_[rank]);
    auto operand = operands.begin();
    operation.target_layout.for_each_element(zone.element, [&](std::ptrdiff_t offset) {
      Value& cell = zone.final.at((start + offset) / traits(zone.element).extent);
      if (operation.fetched == Fetched::kKeep) kept_[rank].push_back(cell);
      if (operation.fetches() && operation.fetched == Fetched::kCompare)
        operation.expected.push_back(cell);
      if (operation.op == Op::kNoOp) return;
      if (operation.call == Call::kCompareAndSwap && cell != operation.compare) return;
      cell = reduce(traits(zone.element), operation.op, cell, *operand++);
    });
    program_.ranks[rank].steps.emplace_back(std::move(operation));
  }

  void append(int rank, Synchronization synchronization) {
    program_.ranks[rank].steps.emplace_back(std::move(synchronization));
  }

  void append(int rank, ExpectEqualGrowth check) {
    kept_[rank].clear();
    program_.ranks[rank].steps.emplace_back(std::move(check));
  }

 private:
  Program& program_;
  std::vector<std::vector<Value>> kept_;
};

}  // namespace model
