#include "opal/engine/stall.h"

#include <algorithm>

namespace sluice {
namespace {

constexpr const char* kReportedDead = "the launcher reports that it has died";

const char* mode_name(LockMode mode) { return mode == LockMode::kShared ? "shared" : "exclusive"; }

std::string peer_name(const Window& window, Rank peer) {
  const uint32_t in_job = job_rank(window.roster.names[peer]);
  return in_job == peer ? text("rank ", peer) : text("rank ", peer, " (", in_job, " in its job)");
}

// The caller holds the channel's lock.
const std::string& check_channel(Channel& channel, Nanos waited) {
  constexpr Nanos kProbeAfter = 2 * kSecond;
  if (waited >= kProbeAfter && !channel.broken()) channel.courier.endpoint().probe();
  return channel.check_peer();
}

// A report stays readable however many ranks are involved.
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

std::string describe_lock(const Control& control) {
  const auto [writer_inside, readers, writers_waiting] = control.lock.census();
  const std::string holder = writer_inside
                                 ? text("held exclusively by rank ", control.writer.load())
                             : readers > 0 ? text("held shared by ", readers)
                                           : "free";
  return text(holder, "; ", writers_waiting + (writer_inside ? readers : 0), " waiting");
}

std::string describe_outstanding(Window& window, Rank peer) {
  if (const auto place = window.neighbourhood.place_of(peer)) {
    return text("nothing is outstanding to rank ", peer, ", whose lock is ",
                describe_lock(window.neighbourhood.control(*place)));
  }
  Channel& channel = window.channels.channel(peer);
  const Guard guard(channel.mutex);
  return text("outstanding to rank ", peer, ": ", channel.outbox.in_flight(), " batches (",
              window.channels.exposure.terms.credits, " credits), ",
              channel.transfers.started() - channel.transfers.retired(), " transfers",
              channel.outbox.cleared() ? "" : "; it has not yet granted this epoch");
}

std::string describe_own_locks(const Window& window, Awaited awaited) {
  Listing locks;
  for (const Target* target : window.targets()) {
    const LockMode mode = target->access.lock;
    if (mode == LockMode::kNone) continue;
    bool granted = awaited.timer != Counter::kLockWaitNs || awaited.peer != target->rank;
    if (!target->direct()) {
      const Guard guard(target->channel->mutex);
      granted = target->channel->outbox.cleared();
    }
    locks.add(
        text(granted ? "holds" : "awaits", " rank ", target->rank, "'s (", mode_name(mode), ")"));
  }
  return locks.str();
}

std::string describe_remote_lockers(const Window& window) {
  Listing lockers;
  for (const Channel* channel : window.channels.channels()) {
    const Guard guard(channel->mutex);
    for (const auto& [verb, mode] : {std::pair{" holds it (", channel->inbox.holds()},
                                     std::pair{" awaits it (", channel->inbox.awaits()}}) {
      if (mode != LockMode::kNone)
        lockers.add(text("rank ", channel->peer, verb, mode_name(mode), ")"));
    }
  }
  return lockers.str();
}

}  // namespace

void fail_lost(const Window& window, Rank peer, const std::string& reason) {
  fail(Cause::kPeer, "lost ", peer_name(window, peer), ": ", reason);
}

void require_peers(Window& window, Awaited awaited, Nanos waited) {
  for (const ProcessName dead : window.process.dead()) {
    for (Rank member = 0; member < window.size(); ++member) {
      if (window.roster.names[member] == dead) fail_lost(window, member, kReportedDead);
    }
  }
  for (const auto& worker : window.process.workers()) {
    const Guard guard(worker->mutex);
    if (!worker->failure().empty()) fail(Cause::kSystem, "a worker failed: ", worker->failure());
  }
  if (window.neighbourhood.place_of(awaited.peer) && !window.roster.native_atomics) return;
  Channel& channel = window.channels.channel(awaited.peer);
  const Guard guard(channel.mutex);
  const std::string& reason = check_channel(channel, waited);
  if (!reason.empty()) fail_lost(window, awaited.peer, reason);
}

std::string describe_stall(Window& window, const char* call, Awaited awaited, Nanos waited) {
  return text(window.title(), ": ", call, ": stalled for ", waited / kSecond, " s on ",
              peer_name(window, awaited.peer), ", waiting for ", awaited.what, "\n  ",
              describe_outstanding(window, awaited.peer),
              "\n  locks of this rank as origin: ", describe_own_locks(window, awaited),
              "\n  the lock on this rank's memory is ", describe_lock(window.control()),
              "\n  remote lockers: ", describe_remote_lockers(window));
}

bool watch_requests(Window& window, Nanos now, const std::vector<ProcessName>& dead) {
  if (!window.channels.any_active()) return false;
  Process& process = window.process;
  std::optional<std::pair<Nanos, Rank>> oldest;
  for (Channel* channel : window.channels.active()) {
    const Guard guard(channel->mutex);
    const auto since = channel->requests_waiting_since();
    if (!since) continue;
    if (std::count(dead.begin(), dead.end(), window.roster.names[channel->peer]) > 0) {
      channel->break_off(kReportedDead);
    }
    if (const std::string& reason = check_channel(*channel, now - *since); !reason.empty()) {
      process.host.say(text(window.title(), ": a request failed: lost ",
                            peer_name(window, channel->peer), ": ", reason));
    } else if (!oldest || *since < oldest->first) {
      oldest = {*since, channel->peer};
    }
  }
  if (!oldest || !is_stall(process.settings, now - oldest->first) ||
      window.requests_reported.exchange(oldest->first) == oldest->first) {
    return false;
  }
  const Awaited awaited{Counter::kFlushWaitNs, oldest->second, "its reply"};
  process.host.say(describe_stall(window, "a request", awaited, now - oldest->first));
  return true;
}

}  // namespace sluice
