// The keys to a peer's memory. One is asked for with an ordinary fetch in a batch.
#pragma once

#include "opal/base/backoff.h"
#include "opal/channel/batcher.h"
#include "opal/channel/transfers.h"

namespace sluice {

// The caller holds the worker's lock.
class RemoteKeys {
 public:
  RemoteKeys(Outbox& outbox, Batcher& batcher, Transfers& transfers)
      : outbox_(outbox), batcher_(batcher), transfers_(transfers) {}

  // The room in a batch that asking takes.
  Need need(AccessMethod method) const;
  // Appends the question. `answer` is filled by the time that the batch retires.
  void ask(AccessMethod method, uint64_t offset, RegionInfo& answer);
  RemoteRegion unpack(const RegionInfo& answer, AccessMethod method, uint64_t start);

  // A static window has one key, which is kept. After an answer without one, it is due again ever
  // more rarely.
  bool static_key_due();
  void ask_for_static_key(AccessMethod method);
  // Whether that key is here or on its way.
  bool static_key_asked() const { return request_ || region_; }
  // Null until the answer is in.
  const RemoteRegion* static_region();

  // The peer is given up: from now on there is no key.
  void abandon();

 private:
  struct KeyRequest {
    RegionInfo answer;
    AccessMethod method;
    uint32_t sequence;
  };

  size_t key_room(AccessMethod method) const;

  Outbox& outbox_;
  Batcher& batcher_;
  Transfers& transfers_;
  std::unique_ptr<KeyRequest> request_;
  std::optional<RemoteRegion> region_;
  Backoff backoff_;
};

}  // namespace sluice
