// Keeps every registration cache in the process right.
//
// A cache must hear of each unmapping, or it sends from pages that the process has given back.
// UCX's UCM, Open MPI's OPAL and libfabric's memhooks all listen by overwriting the same functions
// of libc, and the last to do so silences the others. So Sluice never lets UCM overwrite them, and
// uses the hooks that it finds:
//
//   Whose hooks work           What Sluice's context does
//   OPAL's                     Caches. Sluice passes OPAL's news on to UCM, as pml/ucx does
//   UCM's, from an earlier     Caches
//     user of UCX
//   Another's, or nobody's     Has no cache, and UCM refuses one to later contexts too
//   Changed since the start    Empties the caches, and registers no more of the program's memory
//
// Which hooks work is found by unmapping a page, as the libraries' own records can be out of date.
// UCM would also install its hooks as UCX is loaded. A constructor prevents that, so the library
// must be linked with -z initfirst.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstring>

namespace sluice {

// Made before its context. Any thread may call it.
class MemoryHooks {
 public:
  MemoryHooks();
  // The MPI is about to end, and OPAL's news with it.
  static void stop_vouching();

  bool may_cache() const { return hears_; }
  // False for good, once the hooks that the cache relies on have been replaced or removed.
  bool cache_is_right() {
    if (hears_ && std::memcmp(munmap_, code_.data(), code_.size()) != 0) [[unlikely]] {
      note_silenced();
    }
    return !silenced_.load(std::memory_order_acquire);
  }

 private:
  void note_silenced();

  const void* munmap_;
  std::array<std::byte, 32> code_{};  // the start of munmap, which every kind of hook overwrites
  bool hears_ = false;
  std::atomic<bool> silenced_{false};
};

}  // namespace sluice
