#include "opal/cache/read_cache.h"

namespace sluice::cache {
namespace {

// A hit wears a line by one, or by more if it repeats the last, as a loop on a flag does.
constexpr uint16_t kMostWear = 4096;
constexpr uint16_t kWearOfRepeat = 16;
// Many gets between two flushes are cheap as they are, and must not each drag a line along.
constexpr uint32_t kMostInFlight = 2 * Stride::kMostAhead;

// Calls `visit(offset, bytes)` for the part of a range in each line.
template <class Visit>
void for_each_line(uint64_t offset, uint64_t bytes, Visit visit) {
  for (const uint64_t end = offset + bytes; offset < end;) {
    const uint64_t part = std::min(end - offset, kLineBytes - offset % kLineBytes);
    visit(offset, part);
    offset += part;
  }
}

}  // namespace

// Takes the news. A source adds its own drops to this.
uint64_t ReadCache::stamp_of(Reader& reader) {
  if (news_.take()) {
    ++period_;
    fresh_lines_ = 0;
  }
  writes_ += news_.take_write();
  const uint64_t stamp = period_ + (reader.own_memory_ ? 0 : writes_);
  if (reader.filled_in_ && reader.filled_in_ != stamp) {
    reader.filled_in_.reset();
    reader.tallies_[Counter::kCacheDrops].add(1);
  }
  return stamp;
}

template <class Ended>
void ReadCache::end_flights(Ended ended) {
  std::erase_if(in_flight_, [&](const InFlight& flight) {
    if (!ended(flight)) return false;
    flight.line->in_flight = false;
    --flight.reader->in_flight_;
    return true;
  });
}

// Fetching all lines again must take only a small share of the time. So a line lasts the longer the
// more lines there are, and does not age while others are being fetched.
bool ReadCache::worn_out(const Reader& reader, const Line& line, Nanos now) const {
  const Nanos life = std::max<Nanos>(static_cast<Nanos>(fresh_lines_), 20) * kMillisecond;
  const bool old = now - last_fill_ > life || now - line.filled_at > kSecond;
  return line.wear >= kMostWear || (old && !reader.checks_);
}

void ReadCache::use(Reader& reader, Line& line, uint64_t offset, Nanos now) {
  const auto within = static_cast<uint16_t>(offset % kLineBytes);
  if (line.wear == 0) reader.credit_.note_first_hit();
  line.wear += std::exchange(line.last_read, within) == within ? kWearOfRepeat : 1;
  line.used_at = now;
}

bool ReadCache::read(Reader& reader, const Read& read, Fills& fills) {
  const Guard guard(mutex_);
  if (!lines_) lines_.emplace(most_bytes_);
  end_flights([](const InFlight& flight) {
    const auto [retired, sequence] = flight.arrival;
    return retired && at_least(retired->load(std::memory_order_acquire), sequence);
  });
  Source& source = reader.sources_[read.rank];
  if (source.name == 0) source.name = ++sources_;
  const uint64_t stamp = stamp_of(reader) + source.drops;
  if (std::exchange(source.last_stamp, stamp) != stamp) {
    source.stride.end_run();
    source.block.shorten();
  }
  source.stride.note_read(read.offset);

  const bool hit = serve(reader, source, read);
  reader.tallies_[hit ? Counter::kCacheHits : Counter::kCacheMisses].add(1);
  if (hit) return true;
  if (read.miss_is_news) {
    news_.note();
    source.last_stamp = stamp_of(reader) + source.drops;
    fetch_block(reader, source, read, fills);
    return false;
  }
  for_each_line(read.offset, read.into.size(), [&](uint64_t offset, uint64_t bytes) {
    if (!holding(reader, source, offset, bytes, read.now))
      miss(reader, source, offset, reader.credit_.misses_needed(), read.now, fills);
  });
  fetch_ahead(reader, source, read, fills);
  return false;
}

Line* ReadCache::holding(const Reader& reader, const Source& source, uint64_t offset,
                         uint64_t bytes, Nanos now) const {
  Line* line = lines_->find({source.name, offset / kLineBytes});
  const bool holds = line && line->stamp == source.last_stamp &&
                     line->state == Line::State::kFilled && !line->in_flight &&
                     !worn_out(reader, *line, now) &&
                     lines_->data_of(*line).extent.covers(offset % kLineBytes, bytes);
  return holds ? line : nullptr;
}

// A read lies in one line or in two.
bool ReadCache::serve(Reader& reader, const Source& source, const Read& read) {
  const uint64_t within = read.offset % kLineBytes;
  const uint64_t head = std::min(read.into.size(), kLineBytes - within);
  const uint64_t tail = read.into.size() - head;
  Line* const first = holding(reader, source, read.offset, head, read.now);
  Line* const second =
      tail > 0 ? holding(reader, source, read.offset + head, tail, read.now) : nullptr;
  if (!first || (tail > 0 && !second)) return false;
  copy_bytes(read.into.data(), &lines_->data_of(*first).bytes[within], head);
  use(reader, *first, read.offset, read.now);
  if (second) {
    copy_bytes(&read.into[head], lines_->data_of(*second).bytes.data(), tail);
    use(reader, *second, 0, read.now);
  }
  return true;
}

void ReadCache::miss(Reader& reader, Source& source, uint64_t offset, uint32_t misses_needed,
                     Nanos now, Fills& fills) {
  const LineName name{source.name, offset / kLineBytes};
  Line* line = lines_->find(name);
  if (!line) line = lines_->replace(name, period_);
  if (!line || line->in_flight) return;
  const bool current = line->stamp == source.last_stamp;
  const bool again = current && line->state == Line::State::kFilled;
  const bool has_paid = again && line->wear > 0;
  const uint32_t misses = (current && !again ? line->misses : 0) + 1;
  *line = {};
  line->name = name;
  line->stamp = source.last_stamp;
  line->period = period_;
  line->filled_at = line->used_at = now;
  line->misses = std::min(misses, misses_needed);
  if ((misses < misses_needed && !has_paid) || reader.in_flight_ == kMostInFlight) return;

  in_flight_.push_back({line, &reader, {}});
  line->state = Line::State::kFilled;
  line->in_flight = true;
  line->last_read = kLineBytes;
  ++reader.in_flight_;
  reader.credit_.note_fill();
  reader.filled_in_ = source.last_stamp - source.drops;
  fresh_lines_ += !again;
  last_fill_ = now;
  fills.fills[fills.count++] = {line, offset, &lines_->data_of(*line)};
}

void ReadCache::fetch_ahead(Reader& reader, Source& source, const Read& read, Fills& fills) {
  uint64_t offset = read.offset;
  for (uint32_t left = source.stride.lines_ahead(2 * reader.credit_.misses_needed()); left > 0;
       --left) {
    offset += source.stride.step();
    if (offset >= read.end) return;  // or has wrapped below zero
    if (!holding(reader, source, offset, 1, read.now))
      miss(reader, source, offset, 1, read.now, fills);
  }
}

void ReadCache::fetch_block(Reader& reader, Source& source, const Read& read, Fills& fills) {
  const uint64_t lines = source.block.lines(reader.credit_.misses_needed());
  if (lines == 0) return;
  miss(reader, source, read.offset, 1, read.now, fills);  // first, as it names the region
  const uint64_t first = read.offset / kLineBytes / lines * lines;
  for (uint64_t line = first; line < first + lines && line * kLineBytes < read.end; ++line)
    miss(reader, source, line * kLineBytes, 1, read.now, fills);
}

void ReadCache::sent(const Fill& fill, Arrival arrival) {
  const Guard guard(mutex_);
  InFlight& flight = *std::ranges::find(in_flight_, fill.line, &InFlight::line);
  flight.arrival = arrival;
  flight.reader->tallies_[Counter::kCacheLines].add(1);
}

void ReadCache::cancel(const Fill& fill) {
  const Guard guard(mutex_);
  end_flights([&](const InFlight& flight) { return flight.line == fill.line; });
  fill.line->state = Line::State::kNamed;
}

bool ReadCache::write(Reader& reader, Rank rank, uint64_t offset, uint64_t bytes,
                      const std::byte* values) {
  constexpr uint64_t kMostVisited = 64 * kLineBytes;
  const Guard guard(mutex_);
  stamp_of(reader);
  if (!reader.filled_in_) return false;
  const auto known = reader.sources_.find(rank);
  if (known == reader.sources_.end()) return true;
  Source& source = known->second;
  if (bytes > kMostVisited) {
    ++source.drops;
    return true;
  }
  for_each_line(offset, bytes, [&](uint64_t start, uint64_t part) {
    Line* line = lines_->find({source.name, start / kLineBytes});
    if (!line) return;
    if (values && line->state == Line::State::kFilled && !line->in_flight) {
      std::memcpy(&lines_->data_of(*line).bytes[start % kLineBytes], values + (start - offset),
                  part);
    } else {
      line->stamp = 0;
    }
  });
  return true;
}

void ReadCache::forget(Reader& reader) {
  const Guard guard(mutex_);
  end_flights([&](const InFlight& flight) { return flight.reader == &reader; });
}

}  // namespace sluice::cache
