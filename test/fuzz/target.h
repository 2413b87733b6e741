// What the fuzz targets share. A target aborts when a promise is broken.
#pragma once

#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "opal/base/values.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace fuzz {

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken: %s\n", promise);
  std::abort();
}

// Reads as zeros past its end.
class Input {
 public:
  Input(const uint8_t* data, size_t size) : left_(std::as_bytes(std::span(data, size))) {}

  bool empty() const { return left_.empty(); }

  // A copy, so that AddressSanitizer sees a read past its end.
  std::vector<std::byte> bytes(size_t most) {
    const sluice::Bytes taken = left_.first(std::min(most, left_.size()));
    left_ = left_.subspan(taken.size());
    return {taken.begin(), taken.end()};
  }

  template <class T>
  T take() {
    std::vector<std::byte> raw = bytes(sizeof(T));
    raw.resize(sizeof(T));
    return sluice::load<T>(raw.data());
  }

 private:
  sluice::Bytes left_;
};

// Memory of which only the opened parts may be touched. Any build notices a write to the rest, and
// AddressSanitizer a read.
class Arena {
 public:
  static constexpr size_t kBytes = 2048;

  Arena() {
    bytes_.fill(kGuard);
    ASAN_POISON_MEMORY_REGION(bytes_.data(), kBytes);
  }
  Arena(const Arena&) = delete;
  ~Arena() {
    ASAN_UNPOISON_MEMORY_REGION(bytes_.data(), kBytes);
    for (const auto part : opened_) std::fill(part.begin(), part.end(), kGuard);
    static const std::vector intact(kBytes, kGuard);
    require(std::memcmp(bytes_.data(), intact.data(), kBytes) == 0, "guard zones stay untouched");
  }

  std::span<std::byte> open(size_t offset, size_t bytes) {
    const auto part = opened_.emplace_back(&bytes_[offset], bytes);
    ASAN_UNPOISON_MEMORY_REGION(part.data(), bytes);
    std::fill(part.begin(), part.end(), std::byte{1});
    return part;
  }

  uintptr_t address() const { return reinterpret_cast<uintptr_t>(bytes_.data()); }

 private:
  static constexpr std::byte kGuard{0xa5};

  alignas(16) std::array<std::byte, kBytes> bytes_{};
  std::vector<std::span<std::byte>> opened_;
};

}  // namespace fuzz
