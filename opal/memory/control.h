// The words that guard one rank's memory in one window. On-node peers map them with it.
#pragma once

#include "opal/base/mutex.h"
#include "opal/memory/lock_word.h"
#include "opal/memory/mapping.h"
#include "opal/memory/mode_word.h"

namespace sluice {

// All zeros is the initial state.
struct alignas(kCacheLine) Control {
  Mutex atomicity;  // held around every atomic operation, whoever applies it
  LockWord lock;
  std::atomic<Rank> writer{0};  // who last took the lock exclusively, for stall reports

  // Apart, so that passing a fence does not take the line above from an origin.
  alignas(kCacheLine) std::atomic<uint32_t> fences_passed{0};

  alignas(kCacheLine) ModeHolds mode_holds{0};
  alignas(kCacheLine) ModeWord mode;  // only the first rank's is used
};

// The collective calls that one rank has entered. Two ranks share a cache line, so the transfer
// that lets one write also shows it the other's count.
struct alignas(kCacheLine / 2) Arrivals {
  std::atomic<uint32_t> fences{0};
  std::atomic<uint32_t> barriers{0};
};

// The exposure epochs that one target has opened to one origin, and those the origin has ended.
struct Handshake {
  std::atomic<uint32_t>* posts = nullptr;
  std::atomic<uint32_t>* completes = nullptr;

  bool exposed() const { return !at_least(completes->load(), posts->load()); }
};

}  // namespace sluice
