// The sends, puts, gets and flushes of a rank, from their start to their end.
//
// A call waits in its peer's queue until the provider takes it, as any post may be answered with
// -FI_EAGAIN. One that is too long for a single post goes in pieces, one after the other. A piece
// is staged, which means copied through a buffer of the transmitter's, if it is a fragment or if
// the provider wants a descriptor that the call lacks. A peer gets only a share of the posts and of
// those buffers, so one that is stopped holds up no other.
//
// libfabric has no flush. Each put asks for delivery completion, and a flush waits for those before
// it.
#pragma once

#include <rdma/fi_rma.h>

#include <deque>

#include "opal/base/list.h"
#include "opal/transport/fragments.h"
#include "opal/transport/ofi/device.h"
#include "opal/transport/ofi/tag.h"

namespace sluice::ofi {

struct Work {
  enum class Kind : uint8_t { kSend, kPut, kGet, kFlush };

  uint64_t bytes() const { return local.size() + payload.size(); }

  Kind kind = Kind::kSend;
  Completion* done = nullptr;        // may be null
  Bytes local{};                     // a get writes to it
  Bytes payload{};                   // the rest of a message
  void* descriptor = nullptr;        // of `local`
  std::unique_ptr<Region> region{};  // gave that descriptor, if it was made for this call
  Tag tag{};
  uint64_t key = 0;
  uint64_t remote = 0;
};

// A call that has ended, on its way to the interface that started it.
struct Ended {
  Completion* done;
  bool succeeded;
  std::unique_ptr<Region> region;
};

struct Peer;

struct Call : Context {
  Work work;
  Peer* peer = nullptr;
  uint64_t offset = 0;  // of the present piece
  uint64_t piece = 0;
  uint64_t message = 0;  // the number of its fragments
  std::span<std::byte> staging;
  bool abandoned = false;  // it has ended for its caller, and only the provider still has it
  // With FI_ASYNC_IOV, the provider reads these until the completion.
  std::array<iovec, 2> parts{};
  std::array<void*, 2> descriptors{};
  fi_rma_iov remote{};
  Link<Call> link;  // waiting, posted or free
  Link<Call> order_link;
};

// One interface's calls to one rank.
struct Peer {
  Bytes name;  // as its provider wrote it
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  std::vector<Ended>* ended = nullptr;  // the interface's
  std::string failure;                  // empty while it is reachable
  List<Call, &Call::link> waiting;
  List<Call, &Call::link> posted;
  List<Call, &Call::order_link> unlanded;  // puts and flushes, in the order of their starts
  uint32_t posts = 0;
  uint32_t staged = 0;
  Link<Peer> link;  // while calls wait
};

// The caller serializes all calls.
class Transmitter {
 public:
  explicit Transmitter(Device& device);

  Outcome start(Peer& peer, Work work);
  // Takes the completion of a post, with libfabric's error code or zero.
  void complete(Call& call, int error);
  void post_waiting();
  bool has_waiting() const { return !blocked_.empty(); }

  // No more is posted to the peer, and its waiting calls fail.
  void fail(Peer& peer, const std::string& reason);
  // Its posted calls fail too. Only for when the provider will not touch their buffers again.
  void abandon(Peer& peer, const std::string& reason);
  void deregister();

 private:
  ssize_t post(Call& call);
  bool needs_staging(const Call& call) const;
  void stage(Call& call);
  void unstage(Call& call);
  ssize_t hand_to_provider(Call& call);
  void end(Call& call, bool succeeded);
  void recycle(Call& call);

  Device& device_;
  Buffers buffers_;
  std::vector<std::span<std::byte>> free_buffers_;
  std::deque<Call> calls_;
  List<Call, &Call::link> free_calls_;
  List<Peer, &Peer::link> blocked_;
  size_t posts_ = 0;
  uint64_t next_message_;
};

}  // namespace sluice::ofi
