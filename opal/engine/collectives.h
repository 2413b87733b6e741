// The front end's communicator, and gathering over it without holding every rank's part at once.
#pragma once

#include <algorithm>
#include <vector>
#include "opal/base/values.h"

namespace sluice {

// A window needs it only while it is being made.
class Collectives {
 public:
  virtual Rank rank() const = 0;
  virtual Rank size() const = 0;
  // The same number on the ranks that the launcher placed on one host.
  virtual uint32_t host() const = 0;
  // Whether several threads may call at once, although the process did not start so.
  virtual bool threads() const { return false; }
  // Leaves on every rank the bitwise or of what all gave. They give the same number of bytes.
  virtual void allreduce_or(std::span<std::byte> bytes) = 0;

  template <class Value>
  Value combined(Value own) {
    allreduce_or(std::as_writable_bytes(std::span(&own, 1)));
    return own;
  }

 protected:
  ~Collectives() = default;
};

// An allgather of one equal part from each rank, in steps of at most `most_bytes`.
class Gather {
 public:
  // `own` outlives it.
  Gather(Collectives& comm, Bytes own, size_t most_bytes)
      : comm_(comm), own_(own), step_(std::max<size_t>(most_bytes / own.size(), 1)) {}

  // Collective. Calls `visit(rank, part)` in the order of the ranks. If one step held all parts, a
  // second call sends nothing.
  template <class Visit>
  void for_each(Visit visit) {
    const Rank ranks = comm_.size();
    for (Rank first = 0; first < ranks; first += step_) {
      const Rank count = std::min(step_, ranks - first);
      if (parts_.empty() || count < ranks) {
        parts_.assign(count * own_.size(), std::byte{});
        const Rank place = comm_.rank() - first;
        if (place < count) std::ranges::copy(own_, &parts_[place * own_.size()]);
        comm_.allreduce_or(parts_);
      }
      for (Rank i = 0; i < count; ++i)
        visit(first + i, Bytes(parts_).subspan(i * own_.size(), own_.size()));
    }
  }

 private:
  Collectives& comm_;
  Bytes own_;
  Rank step_;
  std::vector<std::byte> parts_;
};

}  // namespace sluice
