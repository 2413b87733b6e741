#include "opal/engine/cached_reads.h"

#include "opal/engine/batching.h"
#include "opal/engine/completion.h"
#include "opal/engine/routing.h"

namespace sluice {
namespace {

// The first get of an epoch that the cache might serve whole is looked up by the epoch's end. After
// a second one the lock will be taken, and no line from before it may serve.
bool waits_for_epoch(Window& window, Target& target) {
  if (target.epoch == Target::Epoch::kOther) return false;
  const bool first = target.epoch == Target::Epoch::kEmpty;
  target.epoch = first ? Target::Epoch::kOneGet : Target::Epoch::kOther;
  if (!first) window.process().news.note();
  return first;
}

void watch_writes(Target& target, bool watched) {
  if (!target.threads && std::exchange(target.writes_watched, watched) != watched)
    Targets::set_fast_paths(target);
}

void report_stale_read(Window& window) {
  window.timer(Counter::kCacheStaleReads).add_concurrently(1);
  if (const auto& sites = window.state().sites) return sites->note_stale_read(current_call);
  const CodePlace place = find_caller();
  window.process().warn_once(text(window.title(), ": with the read cache, ", current_call, " at ",
                                  quote(place.file), " + 0x", std::hex, place.address,
                                  " would have read an old value"));
}

// The get that is all of a shared epoch which has not been sent.
std::optional<Operation> lone_get_of_epoch(const Target& target) {
  const auto lone = target.channel->lone();
  if (!lone || !target.channel->outbox().open_unsent() ||
      target.channel->rdma().outstanding() > 0 ||
      choose_path(target.route, lone->kind, lone->bytes, Extent::kContiguous) != Path::kReadCache) {
    return {};
  }
  return Operation{.kind = lone->kind,
                   .offset = lone->offset,
                   .bytes = lone->bytes,
                   .results = lone->results,
                   .rank = target.rank};
}

}  // namespace

int64_t start_read_cache(Window& window, int64_t mode) {
  if (mode == Settings::kCacheOff) return mode;
  Process& process = window.process();
  if (const char* obstacle = process.runtime.report_news(process.news)) {
    if (window.rank() == 0) process.warn_once(text("the read cache stays off: ", obstacle));
    return Settings::kCacheOff;
  }
  window.cache_reads(mode == Settings::kCacheCheck);
  return mode;
}

CachedGet::CachedGet(Window& window, Target& target, const Operation& get, bool miss_is_news)
    : window_(window), reader_(window.cache_reader()), target_(target), get_(get) {
  Process& process = window.process();
  if (waits_for_epoch(window, target)) return;
  if (process.news.in_library_call()) {
    if (miss_is_news) process.news.note();
    return;
  }
  if (reader_.checks()) cached_.resize(get.bytes);
  hit_ = process.read_cache.read(
      reader_,
      {.rank = get.rank,
       .offset = get.offset,
       .into = reader_.checks() ? std::span(cached_) : get.local(),
       .end = std::min(window.targets().bytes_of(get.rank), wire::kRoutedOffsets),
       .now = process.runtime.coarse_now(),
       .miss_is_news = miss_is_news},
      fills_);
  if (fills_.count > 0) watch_writes(target, true);
  if (served()) window.count_cached_get(get.bytes, miss_is_news);
}

CachedGet::~CachedGet() {
  for (const cache::Fill& fill : fills_.all().subspan(asked_))
    window_.process().read_cache.cancel(fill);
}

// A line must not overtake a write of this rank's. Those in the same channel's batches keep their
// order, and the end of an RDMA write is news. No line is asked for while any other is outstanding.
void CachedGet::ask_for_lines() {
  constexpr size_t kRecord = sizeof(wire::Group) + wire::kOffsetBytes + sizeof(wire::Delivery);
  constexpr Need kNeed{kRecord, kRecord, sizeof(cache::LineData)};
  Channel& channel = *target_.channel;
  if (fills_.count == 0 || channel.outbox().reply_limit() < kNeed.least_reply) return;
  if (target_.routed &&
      outstanding_to(static_cast<RoutedTarget&>(target_), get_.rank).straight_writes) {
    return;
  }
  const uint64_t tag = target_.routed ? window_.group().tag_of(get_.rank) : 0;
  for (const cache::Fill& fill : fills_.all()) {
    const auto lock = await_room(window_, channel, kNeed);
    if (channel.rdma().any_deferred()) return;
    Outbox& outbox = channel.outbox();
    outbox.writer().ask(wire::Form::kLine, tag + fill.offset,
                        std::as_writable_bytes(std::span(fill.answer, 1)));
    window_.process().read_cache.sent(fill, {&outbox.retired_count(), outbox.sealed() + 1});
    ++asked_;
  }
}

void CachedGet::check() {
  if (!hit_) return;
  flush_local(window_, target_, get_.rank);
  if (!std::ranges::equal(cached_, get_.local())) report_stale_read(window_);
}

void note_cached_write(Window& window, Target& target, const Operation& write) {
  const Shape shape = write.target_shape;
  const Span span = shape.layout ? shape.span() : Span{0, write.bytes};
  const bool plain_put = write.kind.action == Action::kPut && write.contiguous();
  const bool has_lines = window.process().read_cache.write(
      window.cache_reader(), write.rank, write.offset + static_cast<uint64_t>(span.low),
      static_cast<uint64_t>(span.high - span.low), plain_put ? write.operands : nullptr);
  if (!has_lines) watch_writes(target, false);
}

bool begin_cached_epoch(Target& target) {
  if (!target.route.cached || target.threads) return false;
  target.epoch = Target::Epoch::kEmpty;
  return true;
}

bool close_cached_epoch(Window& window, Target& target, wire::Flags flags) {
  if (target.epoch == Target::Epoch::kOther ||
      std::exchange(target.epoch, Target::Epoch::kOther) != Target::Epoch::kOneGet) {
    return false;
  }
  Channel& channel = *target.channel;
  std::unique_lock lock(channel.mutex());
  const std::optional<Operation> lone = lone_get_of_epoch(target);
  if (!lone) return false;
  CachedGet get(window, target, *lone, true);
  if (get.served()) {
    channel.outbox().cancel_epoch();
    channel.batcher().drop_open();
    lock.unlock();
    window.maybe_poll();
    return true;
  }
  channel.outbox().discount_grant();
  lock.unlock();
  get.ask_for_lines();
  close_epoch(window, {&target.channel, 1}, flags);
  get.check();
  return true;
}

}  // namespace sluice
