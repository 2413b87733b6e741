// The one-sided calls of a channel: RDMA and native atomics. They are numbered from
// one and retire in order, so a wait names a number and later calls cannot prolong it.
#pragma once

#include <list>

#include "opal/channel/sender.h"

namespace sluice {

// Where one region of the target is, and the key to it.
struct RemoteRegion {
  std::shared_ptr<RemoteKey> key;
  uint64_t start = 0;    // as an offset in the window
  uint64_t address = 0;  // in the owner
  uint64_t bytes = 0;

  bool covers(uint64_t offset, uint64_t length) const {
    return key && offset - start <= bytes && length <= bytes - (offset - start);
  }
  RemoteMemory at(uint64_t offset) const { return {key.get(), address + (offset - start)}; }
};

class Transfers {
 public:
  static constexpr uint64_t kMostInFlight = 256;

  // Whenever one ends, `channel` is queued to be served, and must then call retire().
  Transfers(WorkerContext& context, const WindowState& state, Sender& sender, Queued& channel)
      : context_(context), state_(state), sender_(sender), channel_(channel) {}

  // `answer` has room for so many bytes of key. The region has none if the owner gave none, or if
  // the endpoint cannot use it.
  RemoteRegion unpack(const RegionInfo& answer, size_t key_room, AccessMethod method,
                      uint64_t start);

  // False when the transport cannot do it, and nothing has happened.
  bool copy(Action action, std::span<std::byte> local, const RemoteRegion& region, uint64_t offset);
  // The last copy's bytes are in this batch: takes over the caller's hold on it.
  void keep_for_last(Message& batch);
  // `result` may be null.
  void atomic(const NativeAtomic& atomic, std::byte* result, const RemoteRegion& region,
              uint64_t offset);
  // Returns the number whose retirement means that all so far have landed.
  uint64_t flush();
  void retire();
  // No atomic's result is written from here on, and nothing retires.
  void abandon() { failed_ = true; }
  // Whether the transport still has the local buffer of a put or get.
  bool copying() const;
  // Keys must end before the interface does. Returns whether the transport has let go of all
  // transfers.
  bool drop_keys();

  uint64_t started() const { return started_; }
  bool landed() const { return queue_.empty() && !unflushed_; }
  bool failed() const { return failed_; }
  // Needs no lock.
  uint64_t retired() const { return retired_.load(std::memory_order_acquire); }

 private:
  struct Transfer final : Completion {
    Transfer(Transfers& all, std::shared_ptr<RemoteKey> held) : owner(all), key(std::move(held)) {}
    void completed(bool succeeded) override;

    Transfers& owner;
    std::shared_ptr<RemoteKey> key;
    Message* batch = nullptr;
    NativeAtomic atomic{};
    std::byte* result = nullptr;
    bool copies = false;
    bool done = false;
  };

  void begun(Outcome outcome);

  WorkerContext& context_;
  const WindowState& state_;
  Sender& sender_;
  Queued& channel_;
  std::list<Transfer> queue_;
  uint64_t started_ = 0;
  std::atomic<uint64_t> retired_{0};
  bool unflushed_ = false;
  bool failed_ = false;
};

}  // namespace sluice
