// The workers of a process, with their transport and their assist thread.
#pragma once

#include <functional>
#include "opal/base/settings.h"
#include "opal/channel/worker.h"
#include "opal/progress/heartbeat.h"

namespace sluice {

class Assist;

// Any application thread may call anything.
class WorkerPool {
 public:
  using OpenTransport = std::function<std::unique_ptr<Transport>()>;

  // The assist thread calls `watch` now and then, with no lock held.
  WorkerPool(Runtime& runtime, const Identity& identity, const Settings& settings,
             OpenTransport open_transport, std::function<void(Nanos)> watch);
  ~WorkerPool();

  // These two are known before the start.
  uint32_t planned() const { return planned_; }
  uint32_t batch_bytes() const { return batch_bytes_; }

  // Called by each window that needs the transport. Only the first call does anything.
  void start();
  void stop_assist();

  // Empty until the start.
  std::span<const std::unique_ptr<Worker>> all() const {
    return {workers_.data(), running_.load(std::memory_order_acquire)};
  }
  Worker& operator[](size_t index) const { return *workers_[index]; }
  std::span<WorkerContext* const> contexts(size_t count) const { return {contexts_.data(), count}; }
  Transport& transport() const { return *transport_; }
  Directory& directory() { return directory_; }
  const std::vector<std::byte>& address_list() const { return address_list_; }
  Heartbeat& heartbeat() { return heartbeat_; }

  // From now on several threads may call at once, as after a later MPI session has asked for that.
  // Windows made before keep their single caller.
  void expect_threads() {
    if (!threads()) admit_threads();
  }
  bool threads() const { return threads_.load(std::memory_order_acquire); }

  // Progresses every worker that no other thread has, and completes finished requests.
  unsigned poll(bool for_runtime = false);
  // For calls that programs spin on, given how often that call has been made.
  bool poll_due(uint64_t calls) const {
    return (calls & poll_mask_.load(std::memory_order_relaxed)) == 0;
  }
  // Around a wait in the middle of an operation.
  void count_issuer(int change) { issuers_.fetch_add(change, std::memory_order_relaxed); }
  // For a caller that will now wait for its peers, and so has nothing more to append.
  void send_open_batches();

  // Keeps the channels of a closed window, of which the transport has not let go.
  void keep(std::unique_ptr<ChannelSet> channels);
  void add_totals(Totals& totals) const;

 private:
  static constexpr size_t kMostWorkers = 16;

  void admit_threads();
  // Where ranks outnumber CPUs, unless it alone serves peers while the runtime waits.
  bool assist_stands_back() const { return identity_.crowded && identity_.runtime_polls; }

  Runtime& runtime_;
  const Identity& identity_;
  const Settings& settings_;
  const uint32_t planned_;
  const uint32_t batch_bytes_;  // as the budget allows
  OpenTransport open_transport_;
  std::function<void(Nanos)> watch_;
  std::atomic<bool> threads_;
  std::atomic<int> issuers_{0};
  std::atomic<uint64_t> poll_mask_{63};
  Mutex start_mutex_{LockLevel::kStart};
  Mutex kept_mutex_;
  Directory directory_;

  // In the reverse of the order in which they must end.
  std::unique_ptr<Transport> transport_;
  std::vector<std::unique_ptr<ChannelSet>> kept_;
  std::array<std::unique_ptr<Worker>, kMostWorkers> workers_;
  std::array<WorkerContext*, kMostWorkers> contexts_{};
  std::atomic<size_t> running_{0};
  std::vector<std::byte> address_list_;
  Tallies tallies_;
  Heartbeat heartbeat_{runtime_, assist_stands_back()};
  std::unique_ptr<Assist> assist_;
};

}  // namespace sluice
