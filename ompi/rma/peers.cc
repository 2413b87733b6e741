#include "ompi/rma/peers.h"

namespace sluice::rma {
namespace {

const char* mode_name(LockMode mode) { return mode == LockMode::kShared ? "shared" : "exclusive"; }

// A list in a stall report, which stays readable however many ranks are involved.
class Listing {
 public:
  void add(const std::string& item) {
    constexpr size_t kShown = 8;
    if (++count_ <= kShown) text_ += (text_.empty() ? "" : ", ") + item;
    if (count_ == kShown + 1) text_ += ", ...";
  }
  std::string str() const { return count_ == 0 ? "none" : text_; }

 private:
  std::string text_;
  size_t count_ = 0;
};

std::string describe_lock(const LockWords& words) {
  const LockWord::Census census = words.lock.census();
  const std::string holder = census.writer_inside
                                 ? text("held exclusively by rank ", words.writer.load())
                             : census.readers > 0 ? text("held shared by ", census.readers)
                                                  : "free";
  return text(holder, "; ", census.waiting(), " waiting");
}

}  // namespace

Peers::Peers(sluice::Window& window)
    : window_(window),
      memory_(window.mapped),
      own_(memory_.locks(window.mapped.own_place())),
      lock_all_(window, memory_),
      table_(LockLevel::kPeerTable) {}

bool Peers::grant(Rank origin, wire::Flags flags) {
  Peer& peer = (*this)[origin];
  if ((flags & kAwaitPost) && !peer.handshake().exposed()) return false;
  if (!(flags & (kLockShared | kLockExclusive)) || peer.holds != LockMode::kNone) return true;
  const LockMode mode = flags & kLockExclusive ? LockMode::kExclusive : LockMode::kShared;
  const bool granted = peer.attempt.advance(own_.lock, mode);
  peer.awaits.store(granted ? LockMode::kNone : mode, std::memory_order_relaxed);
  if (!granted) return false;
  if (mode == LockMode::kExclusive) own_.writer.store(origin, std::memory_order_relaxed);
  peer.holds.store(mode, std::memory_order_relaxed);
  return true;
}

void Peers::close(Rank origin, wire::Flags flags) {
  Peer& peer = (*this)[origin];
  if ((flags & kUnlock) && peer.holds != LockMode::kNone)
    own_.lock.release(peer.holds.exchange(LockMode::kNone));
  if (flags & kComplete) ++peer.completes;
  if (flags & kFence) ++peer.fences;
}

bool Peers::holds_grant(Rank origin) const {
  const Peer* peer = table_.find(origin);
  return peer && peer->holds != LockMode::kNone;
}

bool Peers::awaited() const { return own_.lock.census().waiting() > 0 || lock_all_.unsettled(); }

std::string Peers::describe(Rank peer, bool for_grant) const {
  const auto place = window_.mapped.place_of(peer);
  return text(place ? ", whose lock is " + describe_lock(memory_.locks(*place)) : "",
              "\n  locks of this rank as origin: ", describe_own_locks(peer, for_grant),
              "\n  the lock on this rank's memory is ", describe_lock(own_),
              "\n  remote lockers: ", describe_remote_lockers());
}

std::string Peers::describe_own_locks(Rank awaited, bool for_grant) const {
  Listing locks;
  if (lock_all_.held()) locks.add("holds lock_all");
  for (const Peer* peer : known()) {
    const LockMode mode = peer->lock;
    if (mode == LockMode::kNone) continue;
    bool granted = !for_grant || awaited != peer->rank;
    if (const Target& target = window_.target(peer->rank); !target.direct()) {
      const Guard guard(target.channel->mutex());
      granted = target.channel->outbox().granted();
    }
    locks.add(
        text(granted ? "holds" : "awaits", " rank ", peer->rank, "'s (", mode_name(mode), ")"));
  }
  return locks.str();
}

std::string Peers::describe_remote_lockers() const {
  Listing lockers;
  for (const Peer* peer : known()) {
    for (const auto& [verb, mode] : {std::pair{" holds it (", peer->holds.load()},
                                     std::pair{" awaits it (", peer->awaits.load()}}) {
      if (mode != LockMode::kNone)
        lockers.add(text("rank ", peer->rank, verb, mode_name(mode), ")"));
    }
  }
  return lockers.str();
}

}  // namespace sluice::rma
