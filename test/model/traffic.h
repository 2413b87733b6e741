// Fills epochs with operations that do not conflict. For each round, every zone is cut into
// slices, and each slice gets a rule that says who may do what to it.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "random_operation.h"
#include "sequential.h"

namespace model {

enum class Access : std::uint8_t { kActive, kShared, kExclusive };

class Traffic {
 public:
  Traffic(Random& random, Program& program, Sequential& model, int longest_flood)
      : random_(random),
        program_(program),
        model_(model),
        longest_flood_(longest_flood),
        targets_(program.ranks.size()) {}

  // All that went before must be complete before any rank starts on the new round.
  void begin_round(bool with_exclusive_locks) {
    for (int target = 0; target < static_cast<int>(targets_.size()); target++) {
      targets_[target] = {};
      const std::vector<Zone>& zones = program_.ranks[target].zones;
      for (int zone = 0; zone < static_cast<int>(zones.size()); zone++) {
        const int cells = zones[zone].cells();
        const int cut = random_.one_in(2) ? cells : random_.between(1, cells);
        add_slice({target, zone, 0, cut}, with_exclusive_locks);
        if (cut < cells) add_slice({target, zone, cut, cells - cut}, with_exclusive_locks);
      }
    }
  }

  // Appends what the rule of a random slice of `target` lets `rank` do, which may be nothing.
  void act(int rank, int target, Access access) {
    if (targets_[target].slices.empty()) return;
    Slice& slice = random_.from(targets_[target].slices);
    const Turn turn{rank, slice, access};
    switch (slice.rule) {
      case Rule::kReadOnly: read(turn); break;
      case Rule::kPrivate: use_alone(turn); break;
      case Rule::kContended: contend(turn); break;
      case Rule::kTickets: take_ticket(turn); break;
      case Rule::kGuarded: access == Access::kExclusive ? raise_all(turn) : read_all(turn); break;
      case Rule::kOwner: break;
    }
  }

  // The owner loads, and may store, the slices that nobody else uses this round.
  void touch_own_slices(int rank) {
    for (const Slice& slice : targets_[rank].slices)
      if (slice.rule == Rule::kOwner) touch(slice.cells);
  }

  // The same for whole zones, while no operation is aimed at `rank`.
  void touch_own_zones(int rank) {
    const std::vector<Zone>& zones = program_.ranks[rank].zones;
    for (int zone = 0; zone < static_cast<int>(zones.size()); zone++)
      if (random_.one_in(2)) touch({rank, zone, 0, zones[zone].cells()});
  }

  // Tells that all operations of `rank` on `target` are complete.
  void completed(int rank, int target) {
    for (Slice& slice : targets_[target].slices)
      if (slice.user == rank) slice.pending = Pending::kNothing;
  }

  bool updated(int target) const { return targets_[target].updated; }

 private:
  enum class Rule : std::uint8_t {
    kReadOnly,
    kPrivate,    // one origin does anything; its accumulates are ordered, the rest needs flushes
    kContended,  // everyone accumulates with one commutative op
    kTickets,    // everyone draws from the first cell, and adds what it drew to the second
    kGuarded,    // exclusive holders raise all cells in steps; shared holders see no half
    kOwner,      // only the owner's loads and stores
  };
  enum class Pending : std::uint8_t { kNothing, kGets, kPut, kAccumulates };

  struct Slice {
    Cells cells;
    Element element;
    Rule rule;
    Op op;
    int user = -1;  // of a private slice: the first origin that comes
    Pending pending = Pending::kNothing;
    std::vector<Value> baseline = {};
  };
  struct Target {
    std::vector<Slice> slices;
    bool updated = false;
  };
  struct Turn {
    int rank;
    Slice& slice;
    Access access;
  };

  void add_slice(Cells cells, bool with_exclusive_locks) {
    const Zone& zone = program_.ranks[cells.target].zones[cells.zone];
    Rule rule = random_.among({Rule::kReadOnly, Rule::kPrivate, Rule::kPrivate, Rule::kPrivate,
                               Rule::kContended, Rule::kContended, Rule::kOwner});
    if (is_integer(zone.element) && cells.count >= 2) {
      if (random_.one_in(8)) rule = Rule::kTickets;
      if (with_exclusive_locks && random_.one_in(2)) rule = Rule::kGuarded;
    }
    Slice slice{cells, zone.element, rule, random_reduction(random_, traits(zone.element))};
    if (rule == Rule::kGuarded) {
      const auto first = zone.final.begin() + cells.first;
      slice.baseline.assign(first, first + cells.count);
    }
    targets_[cells.target].slices.push_back(std::move(slice));
  }

  Operation on_some(Cells cells, Call call, Op op) {
    int elements = 1;
    if (call != Call::kFetchAndOp && call != Call::kCompareAndSwap)
      elements = random_.one_in(24) ? 0 : random_.size_up_to(cells.count);
    return random_operation(random_, program_, call, op, cells, elements);
  }

  Operation on_all(Cells cells, Call call, Op op) {
    return random_operation(random_, program_, call, op, cells, cells.count, true);
  }

  Call random_accumulate_call() {
    return random_.among(
        {Call::kAccumulate, Call::kAccumulate, Call::kGetAccumulate, Call::kFetchAndOp});
  }

  void issue(const Turn& turn, Operation operation) {
    operation.by_request = turn.access != Access::kActive &&
                           operation.call <= Call::kGetAccumulate && random_.one_in(4);
    targets_[operation.target].updated |= operation.call != Call::kGet;
    model_.append(turn.rank, std::move(operation));
  }

  void flush(const Turn& turn) {
    const SyncCall call = random_.one_in(4) ? SyncCall::kFlushAll : SyncCall::kFlush;
    model_.append(turn.rank, Synchronization{call, turn.slice.cells.target});
    completed(turn.rank, turn.slice.cells.target);
  }

  void fetch_and_keep(const Turn& turn, Operation operation) {
    operation.fetched = Fetched::kKeep;
    issue(turn, std::move(operation));
    const SyncCall call = random_.among(
        {SyncCall::kFlush, SyncCall::kFlushLocal, SyncCall::kFlushAll, SyncCall::kFlushLocalAll});
    model_.append(turn.rank, Synchronization{call, turn.slice.cells.target});
  }

  void touch(Cells cells) {
    model_.append(cells.target, on_all(cells, Call::kLoad, Op::kNoOp));
    if (random_.one_in(2)) model_.append(cells.target, on_some(cells, Call::kStore, Op::kReplace));
  }

  void read(const Turn& turn) {
    const Call call = random_.among({Call::kGet, Call::kGet, Call::kGetAccumulate});
    issue(turn, on_some(turn.slice.cells, call, Op::kNoOp));
  }

  void use_alone(const Turn& turn) {
    Slice& slice = turn.slice;
    if (slice.user < 0) slice.user = turn.rank;
    if (slice.user != turn.rank) return;
    for (int calls = random_.size_up_to(6); calls > 0; calls--) {
      const Pending next = random_.among(
          {Pending::kGets, Pending::kPut, Pending::kAccumulates, Pending::kAccumulates});
      const bool conflicts =
          slice.pending != Pending::kNothing && (next != slice.pending || next == Pending::kPut);
      if (conflicts && turn.access == Access::kActive) continue;
      if (conflicts) flush(turn);
      slice.pending = next;
      if (next == Pending::kGets) issue(turn, on_some(slice.cells, Call::kGet, Op::kNoOp));
      if (next == Pending::kPut) issue(turn, on_some(slice.cells, Call::kPut, Op::kReplace));
      if (next == Pending::kAccumulates) accumulate_in_order(turn);
    }
  }

  void accumulate_in_order(const Turn& turn) {
    const Slice& slice = turn.slice;
    for (int calls = random_.size_up_to(4); calls > 0; calls--) {
      if (traits(slice.element).family <= Family::kBool && random_.one_in(5)) {
        compare_and_swap(turn);
        continue;
      }
      const Call call = random_accumulate_call();
      Op op = random_.one_in(3) ? Op::kReplace : random_reduction(random_, traits(slice.element));
      if (call != Call::kAccumulate && random_.one_in(4)) op = Op::kNoOp;
      issue(turn, on_some(slice.cells, call, op));
    }
  }

  void compare_and_swap(const Turn& turn) {
    Cells cell = turn.slice.cells;
    cell.first += random_.below(cell.count);
    cell.count = 1;
    Operation operation = on_all(cell, Call::kCompareAndSwap, Op::kReplace);
    operation.compare = random_.one_in(2)
                            ? program_.ranks[cell.target].zones[cell.zone].final[cell.first]
                            : random_value(random_, traits(operation.element), Op::kReplace);
    issue(turn, std::move(operation));
  }

  void contend(const Turn& turn) {
    const bool flood = random_.one_in(6);
    for (int calls = flood ? random_.size_up_to(longest_flood_) : 1; calls > 0; calls--) {
      Cells cells = turn.slice.cells;
      if (flood) cells.count = std::min(cells.count, 5);
      Operation operation = on_some(cells, random_accumulate_call(), turn.slice.op);
      operation.fetched = Fetched::kIgnore;
      issue(turn, std::move(operation));
    }
  }

  // A ticket drawn twice or skipped shows in the sum of all tickets.
  void take_ticket(const Turn& turn) {
    if (turn.access == Access::kActive) return;
    const Cells& cells = turn.slice.cells;
    Operation draw =
        on_all({cells.target, cells.zone, cells.first, 1}, Call::kFetchAndOp, Op::kSum);
    draw.operands = {Value{1, 0}};
    fetch_and_keep(turn, std::move(draw));
    Operation record =
        on_all({cells.target, cells.zone, cells.first + 1, 1}, Call::kAccumulate, Op::kSum);
    record.adds_kept = true;
    issue(turn, std::move(record));
  }

  std::vector<Cells> in_two_parts(Cells cells) {
    const int cut = random_.between(1, cells.count - 1);
    return {{cells.target, cells.zone, cells.first, cut},
            {cells.target, cells.zone, cells.first + cut, cells.count - cut}};
  }

  // Reads through the network, or with plain loads when the lock is the owner's.
  bool keep_part(const Turn& turn, Cells part) {
    const bool local = turn.rank == part.target && random_.one_in(2);
    if (local) {
      model_.append(turn.rank, Synchronization{SyncCall::kSync});
      Operation load = on_all(part, Call::kLoad, Op::kNoOp);
      load.fetched = Fetched::kKeep;
      model_.append(turn.rank, std::move(load));
    } else {
      fetch_and_keep(turn, on_all(part, Call::kGet, Op::kNoOp));
    }
    return local;
  }

  void raise_all(const Turn& turn) {
    const Value amount{random_.between(1, 99), 0};
    for (const Cells& part : in_two_parts(turn.slice.cells)) {
      if (turn.slice.user == turn.rank && turn.slice.pending != Pending::kNothing) flush(turn);
      const bool local = keep_part(turn, part);
      Operation write = on_all(part, local ? Call::kStore : Call::kPut, Op::kReplace);
      write.operands.assign(part.count, amount);
      write.adds_kept = true;
      if (local) {
        model_.append(turn.rank, std::move(write));
        model_.append(turn.rank, Synchronization{SyncCall::kSync});
      } else {
        issue(turn, std::move(write));
        turn.slice.user = turn.rank;
        turn.slice.pending = Pending::kPut;
      }
    }
  }

  void read_all(const Turn& turn) {
    for (const Cells& part : in_two_parts(turn.slice.cells)) keep_part(turn, part);
    model_.append(turn.rank, ExpectEqualGrowth{turn.slice.element, turn.slice.baseline});
  }

  Random& random_;
  Program& program_;
  Sequential& model_;
  int longest_flood_;
  std::vector<Target> targets_;
};

}  // namespace model
