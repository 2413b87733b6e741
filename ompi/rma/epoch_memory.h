// The words of MPI's epochs that the ranks of a host share. All zeros is their initial state.
#pragma once

#include "ompi/rma/lock_word.h"
#include "ompi/rma/mode_word.h"
#include "opal/engine/host_memory.h"

namespace sluice::rma {

// The passive-target locks on one rank's memory.
struct LockWords {
  alignas(kCacheLine) LockWord lock;
  std::atomic<Rank> writer{0};  // who last took the lock exclusively, for stall reports
  alignas(kCacheLine) ModeHolds mode_holds{0};
  alignas(kCacheLine) ModeWord mode;  // only the first rank's is used
};

// The exposure epochs that one target has opened to one origin, and those the origin has ended.
struct Handshake {
  std::atomic<uint32_t>* posts = nullptr;
  std::atomic<uint32_t>* completes = nullptr;

  bool exposed() const { return !at_least(completes->load(), posts->load()); }
};

// Ranks are named by their places in HostMemory.
class EpochMemory {
 public:
  static uint64_t bytes(size_t ranks) {
    return ranks * (sizeof(LockWords) + sizeof(Arrivals)) + pairs_among(ranks) * sizeof(Pair);
  }

  explicit EpochMemory(const HostMemory& mapped)
      : locks_(reinterpret_cast<LockWords*>(mapped.front_end_memory())),
        fences_(reinterpret_cast<Arrivals*>(locks_ + mapped.size())),
        pairs_(reinterpret_cast<Pair*>(fences_ + mapped.size())) {}

  LockWords& locks(size_t place) const { return locks_[place]; }
  std::atomic<uint32_t>& fences_entered(size_t place) const { return fences_[place].count; }
  Handshake handshake(size_t target, size_t origin) const {
    Pair& pair = pairs_[pairs_among(std::max(target, origin)) + std::min(target, origin)];
    const bool way = target < origin;
    return {&pair.posts[way], &pair.completes[way]};
  }

 private:
  // Two ranks' handshakes with each other, in one cache line.
  struct Pair {
    std::array<std::atomic<uint32_t>, 2> posts{};
    std::array<std::atomic<uint32_t>, 2> completes{};
  };

  // A rank also pairs with itself.
  static constexpr size_t pairs_among(size_t ranks) { return ranks * (ranks + 1) / 2; }

  LockWords* locks_;
  Arrivals* fences_;
  Pair* pairs_;
};

}  // namespace sluice::rma
