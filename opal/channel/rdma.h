// The operations of a channel that go outside its batches: RDMA and native atomics.
//
// A put or get needs the target's key and the grant of its epoch. One that lacks either is
// deferred, and starts by itself when they come. If the transport then refuses it, it is appended
// to batches after all. Deferred copies start in order, and are counted so that a flush can wait
// for those that came before it.
#pragma once

#include <list>

#include "opal/channel/remote_keys.h"

namespace sluice {

// The caller holds the worker's lock, except where noted.
class Rdma {
 public:
  struct Copy {
    Action action;
    std::span<std::byte> local;
    uint64_t offset;
    bool first = true;  // of its operation's blocks
  };

  Rdma(WorkerContext& context, Outbox& outbox, Batcher& batcher, Transfers& transfers,
       Queued& channel)
      : context_(context),
        outbox_(outbox),
        batcher_(batcher),
        transfers_(transfers),
        channel_(channel),
        keys_(outbox, batcher, transfers) {}

  RemoteKeys& keys() { return keys_; }
  // As in RemoteKeys, but deferred copies keep the answer that they have waited for.
  bool static_key_due() {
    return deferred_.empty() ? keys_.static_key_due() : !keys_.static_key_asked();
  }

  // False, with nothing done, if it lies outside the region or the transport refuses it.
  bool start_copy(const Copy& copy, const RemoteRegion& region);
  void start_atomic(const NativeAtomic& atomic, std::byte* result, const RemoteRegion& region,
                    uint64_t offset);
  // False if no key is on its way.
  bool defer_copy(const Copy& copy);
  // Takes the open batch's one put or get out of it, if the grant and the key are here.
  void start_lone_copy(const wire::Writer::Lone& lone);
  uint64_t outstanding() const {
    return transfers_.started() - transfers_.retired() + deferred_.size();
  }
  bool any_deferred() const { return !deferred_.empty(); }
  // Counts an operation that went outside batches.
  void count(uint64_t bytes, uint64_t operations = 1);

  // These need no lock.
  uint64_t copies_deferred() const { return copies_deferred_.read(); }
  uint64_t copies_started() const { return copies_started_.load(std::memory_order_acquire); }
  uint64_t operations() const { return operations_.read(); }
  uint64_t bytes() const { return bytes_.read(); }

  // For the worker.
  void start_deferred_copies();
  // False if it stopped for want of a buffer.
  bool append_refused_copy();
  void abandon();

 private:
  void end_deferral();

  WorkerContext& context_;
  Outbox& outbox_;
  Batcher& batcher_;
  Transfers& transfers_;
  Queued& channel_;
  RemoteKeys keys_;
  uint32_t lone_copies_ = 0;  // before the key was asked for
  std::list<Copy> deferred_;
  Tally copies_deferred_;
  std::atomic<uint64_t> copies_started_{0};
  Tally operations_;
  Tally bytes_;
};

}  // namespace sluice
