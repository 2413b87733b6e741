// The counters: one table for MPI_T, reports and the manual.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace sluice {

// X(enumerator, name, kind, help)
#define SLUICE_COUNTERS(X)                                                                        \
  X(kPuts, puts, kCount, "Puts issued")                                                           \
  X(kGets, gets, kCount, "Gets issued")                                                           \
  X(kAccumulates, accumulates, kCount, "Accumulates issued")                                      \
  X(kFetchingAtomics, fetching_atomics, kCount,                                                   \
    "Get-accumulates, fetch-and-ops and compare-and-swaps issued")                                \
  X(kPutBytes, put_bytes, kCount, "Bytes put")                                                    \
  X(kGetBytes, get_bytes, kCount, "Bytes got")                                                    \
  X(kAccumulateBytes, accumulate_bytes, kCount, "Bytes accumulated")                              \
  X(kFetchingAtomicBytes, fetching_atomic_bytes, kCount, "Bytes fetched by atomics")              \
  X(kBatchedOperations, batched_operations, kCount, "Operations that travelled in batches")       \
  X(kBatchedBytes, batched_bytes, kCount, "Bytes of those operations")                            \
  X(kRoutedOperations, routed_operations, kCount,                                                 \
    "Batched operations that shared a batch for their target's host")                             \
  X(kRoutedBytes, routed_bytes, kCount, "Bytes of those operations")                              \
  X(kDirectOperations, direct_operations, kCount, "Operations done by load and store")            \
  X(kDirectBytes, direct_bytes, kCount, "Bytes of those operations")                              \
  X(kRdmaOperations, rdma_operations, kCount,                                                     \
    "Operations done by RDMA, UCP's atomics or a long copy within the host")                      \
  X(kRdmaBytes, rdma_bytes, kCount, "Bytes of those operations")                                  \
  X(kStagedBytes, staged_bytes, kCount,                                                           \
    "Bytes of operations that went through host memory, as a buffer was a GPU's")                 \
  X(kCacheHits, cache_hits, kCount,                                                               \
    "Gets that the read cache served, or in its check mode would have")                           \
  X(kCacheMisses, cache_misses, kCount, "Gets that it could have served, but had no line for")    \
  X(kCacheLines, cache_lines, kCount, "Lines that it fetched")                                    \
  X(kCacheDrops, cache_drops, kCount,                                                             \
    "Times that it dropped its lines, as a call might have told of a write")                      \
  X(kCacheStaleReads, cache_stale_reads, kCount,                                                  \
    "Hits that its check mode found to hold an old value")                                        \
  X(kBatchesSent, batches_sent, kCount, "Batches sent with at least one record")                  \
  X(kBatchBytesSent, batch_bytes_sent, kCount, "Bytes of those batches")                          \
  X(kBatchBytesOffered, batch_bytes_offered, kCount,                                              \
    "Bytes that those batches could have held; sent over offered is their fill")                  \
  X(kBatchesApplied, batches_applied, kCount, "Batches applied for peers")                        \
  X(kBatchesMapped, batches_mapped, kCount,                                                       \
    "Batches of accumulates that this rank applied to the memory of a rank on its host")          \
  X(kBatchesRelayed, batches_relayed, kCount,                                                     \
    "Those batches that were for this rank's whole host")                                         \
  X(kBatchesForwarded, batches_forwarded, kCount,                                                 \
    "Parts of those that this rank passed on, as it does not map their target's memory")          \
  X(kBatchesHeld, batches_held, kCount,                                                           \
    "Batches that had to wait here for a lock, a post, a fence or an earlier batch")              \
  X(kBatchesResent, batches_resent, kCount,                                                       \
    "Batches sent again because their target had no room to hold them")                           \
  X(kBatchesAged, batches_aged, kCount, "Batches that left by their age, as no call sent them")   \
  X(kFlushes, flushes, kCount, "Flushes of one target that had operations to complete")           \
  X(kSingleOperationFlushes, single_operation_flushes, kCount,                                    \
    "Those flushes that carried one operation")                                                   \
  X(kRoundTrips, round_trips, kCount, "Waits for a target's answer")                              \
  X(kFlushWaitNs, flush_wait_ns, kTime, "Nanoseconds waiting for operations to complete")         \
  X(kLockWaitNs, lock_wait_ns, kTime, "Nanoseconds waiting for locks")                            \
  X(kCreditWaitNs, credit_wait_ns, kTime, "Nanoseconds waiting for credits or buffers")           \
  X(kBufferWaitNs, buffer_wait_ns, kTime, "The part of that time that was for buffers")           \
  X(kEpochWaitNs, epoch_wait_ns, kTime,                                                           \
    "Nanoseconds waiting for peers in fence, start, complete, wait and free")                     \
  X(kFreeWaitNs, free_wait_ns, kTime, "The part of that time that was in MPI_Win_free")           \
  X(kPeakBufferBytes, peak_buffer_bytes, kPeak, "The most buffer bytes in use, summed by worker") \
  X(kEndpoints, endpoints, kCount, "Endpoints made to ranks on other hosts")                      \
  X(kMembarriers, membarriers, kCount,                                                            \
    "Calls of membarrier, to take batches from a thread that may be appending")                   \
  X(kAssistWakeups, assist_wakeups, kCount, "Times that the assist thread woke")                  \
  X(kAssistBatches, assist_batches, kCount, "Batches that the assist thread applied")

enum class Counter : uint8_t {
#define SLUICE_ENUMERATOR(enumerator, name, kind, help) enumerator,
  SLUICE_COUNTERS(SLUICE_ENUMERATOR)
#undef SLUICE_ENUMERATOR
};

struct CounterInfo {
  enum Kind : uint8_t { kCount, kTime, kPeak };

  const char* name;
  Kind kind;
  const char* help;
};

inline constexpr std::array kCounterTable{
#define SLUICE_INFO(enumerator, name, kind, help) CounterInfo{#name, CounterInfo::kind, help},
    SLUICE_COUNTERS(SLUICE_INFO)
#undef SLUICE_INFO
};

// Those from here on belong to the process, not to a window.
inline constexpr size_t kWindowCounters = static_cast<size_t>(Counter::kPeakBufferBytes);

// A number that any thread may read while it grows.
class Tally {
 public:
  // For writers that a lock, or the thread level, keeps apart.
  void add(uint64_t more) {
#if defined(__x86_64__)
    asm("addq %1, %0" : "+m"(value_) : "er"(more) : "cc");  // GCC would spend three instructions
#else
    value_.store(read() + more, std::memory_order_relaxed);
#endif
  }
  void add_concurrently(uint64_t more) { value_.fetch_add(more, std::memory_order_relaxed); }
  uint64_t read() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_{0};
};

template <class T>
struct PerCounter {
  std::array<T, kCounterTable.size()> all{};

  T& operator[](Counter counter) { return all[static_cast<size_t>(counter)]; }
  const T& operator[](Counter counter) const { return all[static_cast<size_t>(counter)]; }
};

using Tallies = PerCounter<Tally>;

struct Totals : PerCounter<uint64_t> {
  void operator+=(const Tallies& more) {
    for (size_t i = 0; i < all.size(); ++i) all[i] += more.all[i].read();
  }
  void operator+=(const Totals& more) {
    for (size_t i = 0; i < all.size(); ++i) all[i] += more.all[i];
  }
};

}  // namespace sluice
