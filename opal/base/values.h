// The small values that every layer speaks in.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace sluice {

using Rank = uint32_t;         // a position in one window
using ProcessName = uint64_t;  // job in the high half, rank in that job in the low half
using Nanos = int64_t;
using Bytes = std::span<const std::byte>;

// The lock word's tickets are 20 bits wide.
inline constexpr Rank kMaxRanks = (1U << 20) - 1;

inline constexpr Nanos kMicrosecond = 1000;
inline constexpr Nanos kMillisecond = 1000 * kMicrosecond;
inline constexpr Nanos kSecond = 1000 * kMillisecond;

constexpr uint32_t job_rank(ProcessName name) { return static_cast<uint32_t>(name); }

// Compares counts that wrap, such as sequence numbers.
constexpr bool at_least(uint32_t count, uint32_t goal) {
  return static_cast<int32_t>(count - goal) >= 0;
}

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// Keeps the loads and stores to mapped memory that came before it ahead of later stores, and the
// loads ahead of later loads too. x86 does so by itself; aarch64 and POWER need an instruction.
inline void order_mapped_accesses() { std::atomic_thread_fence(std::memory_order_acq_rel); }

// Payloads and window memory may be misaligned, so all typed access goes through these two.
template <class T>
[[gnu::always_inline]] inline T load(const void* from) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return value;
}

template <class T>
[[gnu::always_inline]] inline void store(void* into, const T& value) {
  std::memcpy(into, &value, sizeof value);
}

// MPI_BOTTOM and dynamic windows have a null base, on which pointer arithmetic is undefined.
template <class T>
[[gnu::always_inline]] inline T* displaced(T* base, uint64_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(base) + offset);
}

template <class Word>
[[gnu::always_inline]] inline void copy_ends(std::byte* into, const std::byte* from, size_t bytes) {
  const auto head = load<Word>(from);
  const auto tail = load<Word>(from + bytes - sizeof(Word));
  store(into, head);
  store(into + bytes - sizeof(Word), tail);
}

// GCC's builtin would fetch the line for reading only, unless the build is for one CPU.
template <size_t kAhead>
[[gnu::always_inline]] inline void prefetch_for_writing(const std::byte* place) {
#if defined(__x86_64__)
  asm volatile("prefetchw %c1(%0)" : : "r"(place), "i"(kAhead));
#else
  __builtin_prefetch(displaced(place, kAhead), 1);
#endif
}

inline constexpr size_t kLongestShort = 32;
constexpr bool is_short(size_t bytes) { return bytes >= 4 && bytes <= kLongestShort; }

// memmove without the call. A word is stored exactly once: a process that polls it may overwrite it
// as soon as it sees the new value.
[[gnu::always_inline]] inline void copy_short(std::byte* into, const std::byte* from,
                                              size_t bytes) {
  if (bytes == 4) {
    store(into, load<uint32_t>(from));
  } else if (bytes > 16) {
    copy_ends<__uint128_t>(into, from, bytes);
  } else if (bytes == 8) {
    store(into, load<uint64_t>(from));
  } else if (bytes > 8) {
    copy_ends<uint64_t>(into, from, bytes);
  } else {
    copy_ends<uint32_t>(into, from, bytes);
  }
}

[[gnu::always_inline]] inline void copy_bytes(std::byte* into, const std::byte* from,
                                              size_t bytes) {
  if (is_short(bytes)) return copy_short(into, from, bytes);
  std::memmove(into, from, bytes);
}

}  // namespace sluice
