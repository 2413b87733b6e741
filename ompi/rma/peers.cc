#include "ompi/rma/peers.h"

namespace sluice::rma {
namespace {

const char* mode_name(LockMode mode) { return mode == LockMode::kShared ? "shared" : "exclusive"; }

const char* verb_for(LockStage stage) {
  if (stage == LockStage::kAsserted) return "asserts";
  return stage == LockStage::kHeld ? "holds" : "awaits";
}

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
      memory_(window.mapped()),
      mode_(window, memory_),
      own_(lock_site(window.rank(), window.mapped().own_place())),
      table_(LockLevel::kPeerTable) {}

Peer& Peers::find_or_make(Rank rank) {
  Peer& peer = table_.find_or_make(rank, [=] {
    auto made = std::make_unique<Peer>();
    made->rank = rank;
    return made;
  });
  last_.store(&peer, std::memory_order_release);
  return peer;
}

bool Peers::grant(Rank origin, wire::Flags flags) {
  Peer& peer = (*this)[origin];
  if ((flags & kAwaitPost) && !peer.handshake().exposed()) return false;
  if (!(flags & (kLockShared | kLockExclusive)) || peer.holds != LockMode::kNone) return true;
  const LockMode mode = flags & kLockExclusive ? LockMode::kExclusive : LockMode::kShared;
  const bool granted = peer.request.advance(own_, mode, origin);
  peer.awaits.store(granted ? LockMode::kNone : mode, std::memory_order_relaxed);
  if (granted) peer.holds.store(mode, std::memory_order_relaxed);
  return granted;
}

void Peers::close(Rank origin, wire::Flags flags) {
  Peer& peer = (*this)[origin];
  if ((flags & kUnlock) && peer.holds != LockMode::kNone)
    TargetLock::release(own_, peer.holds.exchange(LockMode::kNone));
  if (flags & kComplete) ++peer.completes;
  if (flags & kFence) ++peer.fences;
}

bool Peers::holds_grant(Rank origin) const {
  const Peer* peer = table_.find(origin);
  return peer && peer->holds != LockMode::kNone;
}

bool Peers::awaited() const { return own_.words.lock.census().waiting() > 0 || mode_.unsettled(); }

std::string Peers::describe(Rank peer) const {
  const auto place = window_.mapped().place_of(peer);
  return text(place ? ", whose lock is " + describe_lock(memory_.locks(*place)) : "",
              "\n  locks of this rank as origin: ", describe_own_locks(),
              "\n  the lock on this rank's memory is ", describe_lock(own_.words),
              "\n  remote lockers: ", describe_remote_lockers(), mode_.describe());
}

std::string Peers::describe_own_locks() const {
  Listing locks;
  if (const LockStage stage = lock_all_stage_; stage != LockStage::kNone)
    locks.add(text(verb_for(stage), " lock_all"));
  for (const Peer* peer : known()) {
    LockStage stage = peer->stage;
    if (stage == LockStage::kNone) continue;
    if (stage == LockStage::kRequested) {
      const Channel& channel = *window_.targets()[peer->rank].channel;
      const Guard guard(channel.mutex());
      stage = channel.outbox().granted() ? LockStage::kHeld : LockStage::kAwaited;
    }
    locks.add(text(verb_for(stage), " rank ", peer->rank, "'s (", mode_name(peer->mode), ")"));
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
