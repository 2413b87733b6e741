// An RMA program on one window, with its predicted results, as plain data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "element.h"

namespace model {

// `blocks` blocks of `length` elements. Offset and stride are in bytes, and may be negative.
struct Run {
  std::ptrdiff_t offset = 0;
  int blocks = 1;
  int length = 1;
  std::ptrdiff_t stride = 0;
};

// `count` instances of a datatype. With no runs, the datatype is the element itself.
struct Layout {
  int count = 0;
  std::ptrdiff_t extent = 0;
  std::vector<Run> runs;

  // Visits the byte offset of each element, in the order of the type map.
  template <class Visit>
  void for_each_element(Element element, Visit visit) const {
    const std::ptrdiff_t step = traits(element).extent;
    for (int instance = 0; instance < count; instance++) {
      if (runs.empty()) visit(instance * step);
      for (const Run& run : runs)
        for (int block = 0; block < run.blocks; block++)
          for (int i = 0; i < run.length; i++)
            visit(instance * extent + run.offset + block * run.stride + i * step);
    }
  }
};

// A load or a store is the owner's own access to its window, and never reaches a backend.
// clang-format off
enum class Call : std::uint8_t {
  kPut, kGet, kAccumulate, kGetAccumulate, kFetchAndOp, kCompareAndSwap, kLoad, kStore,
};
// clang-format on

// What becomes of fetched values. Those that depend on timing are ignored, or kept for later steps.
enum class Fetched : std::uint8_t { kCompare, kIgnore, kKeep };

struct Operation {
  Call call = Call::kPut;
  Op op = Op::kReplace;  // kReplace for put and store, kNoOp for get and load
  Element element = Element::kInt32;
  bool by_request = false;
  int target = 0;
  int zone = 0;
  std::ptrdiff_t displacement = 0;  // in the target's units, from the start of its memory
  Layout origin_layout;             // empty with kNoOp
  Layout result_layout;             // empty unless the call fetches; a get's buffer is its result
  Layout target_layout;
  std::vector<Value> operands;
  bool adds_kept = false;  // the kept values are added to the operands, and dropped
  Value compare;
  Fetched fetched = Fetched::kCompare;
  std::vector<Value> expected;

  bool fetches() const {
    return call != Call::kPut && call != Call::kAccumulate && call != Call::kStore;
  }
};

// clang-format off
enum class SyncCall : std::uint8_t {
  kBarrier, kFence, kPost, kStart, kComplete, kWait, kTestUntilDone,
  kLockShared, kLockExclusive, kUnlock, kLockAll, kUnlockAll,
  kFlush, kFlushAll, kFlushLocal, kFlushLocalAll, kSync,
  kWaitRequests, kTestRequests,  // both complete every request issued so far
};
// clang-format on

struct Assertions {
  bool no_check = false;
  bool no_store = false;
  bool no_put = false;
  bool no_precede = false;
  bool no_succeed = false;
};

struct Synchronization {
  SyncCall call = SyncCall::kBarrier;
  int target = 0;
  Assertions assertions = {};
  std::vector<int> group = {};  // of a post or a start, in any order
};

// Every kept value must exceed its baseline by the same amount. The kept values are then dropped.
struct ExpectEqualGrowth {
  Element element;
  std::vector<Value> baseline;
};

using Step = std::variant<Operation, Synchronization, ExpectEqualGrowth>;

// An array in a rank's memory. A dynamic window attaches each zone as a region of its own.
struct Zone {
  Element element = Element::kInt32;
  std::ptrdiff_t offset = 0;
  std::vector<Value> initial;
  std::vector<Value> final;

  int cells() const { return static_cast<int>(initial.size()); }
  std::ptrdiff_t offset_of(int cell) const { return offset + cell * traits(element).extent; }
  std::ptrdiff_t bytes() const { return offset_of(cells()) - offset; }
};

struct RankProgram {
  std::ptrdiff_t bytes = 0;  // a multiple of 16; may be zero
  int displacement_unit = 1;
  std::vector<Zone> zones;
  std::vector<Step> steps;
};

enum class Flavor : std::uint8_t { kCreate, kAllocate, kDynamic, kShared };

struct Program {
  std::uint64_t seed = 0;
  Flavor flavor = Flavor::kCreate;
  std::vector<RankProgram> ranks;
};

// The operands that an operation sends, given what its rank has kept.
inline std::vector<Value> take_operands(const Operation& operation, std::vector<Value>& kept) {
  std::vector<Value> operands = operation.operands;
  if (!operation.adds_kept) return operands;
  for (std::size_t i = 0; i < operands.size(); i++)
    operands[i] = reduce(traits(operation.element), Op::kSum, operands[i], kept.at(i));
  kept.clear();
  return operands;
}

}  // namespace model
