// The read cache of a process: copies of other hosts' memory, from which small gets are served.
//
// The promise. A hit returns data no older than the last news (opal/base/news.h), and no older
// than this rank's own writes.
//
// A miss never waits. The get goes to its target as it would without a cache, and a request for
// its line goes behind it. A line is in one of these states:
//
//   named      It has missed, but not often enough to be worth fetching.
//   in flight  It is asked for. Reads of it still miss.
//   filled     Reads of it hit.
//   stale      Its stamp is not its source's any more, in any of the states above.
//
// A source is one rank's memory in one window. Its stamp is a sum of counts that only grow, so
// adding to one of them drops all lines of the process, or of a source, at once. A line gets its
// stamp before it is asked for, so one that news has overtaken arrives stale.
//
// A line also ends after some thousand hits, or some time, so that a loop of gets sees a flag
// change.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "opal/base/mutex.h"
#include "opal/base/news.h"
#include "opal/cache/policy.h"
#include "opal/stats/counters.h"

namespace sluice::cache {

inline constexpr uint64_t kLongestRead = kLineBytes / 2;

// One window's part of the cache.
class Reader {
 public:
  // `own_memory` is as in News::note_write. A reader that only checks the cache is slowed by that,
  // so none of its lines ends by time.
  Reader(bool own_memory, bool checks) : own_memory_(own_memory), checks_(checks) {}

  // Any thread may read these.
  bool checks() const { return checks_; }
  const Tallies& tallies() const { return tallies_; }

 private:
  friend class ReadCache;

  struct Source {
    uint64_t name = 0;
    uint64_t drops = 0;
    uint64_t last_stamp = 0;
    Stride stride;
    Block block;
  };

  const bool own_memory_;
  const bool checks_;
  std::unordered_map<Rank, Source> sources_;
  Credit credit_;
  std::optional<uint64_t> filled_in_;  // the stamp of the window when it last asked for a line
  uint32_t in_flight_ = 0;
  Tallies tallies_;
};

// A line that the caller is to ask for, and then give to sent() or cancel().
struct Fill {
  Line* line;
  uint64_t offset;  // of a byte that it must hold
  LineData* answer;
};

struct Fills {
  std::span<const Fill> all() const { return std::span(fills).first(count); }

  std::array<Fill, Stride::kMostAhead + 2> fills;  // not zeroed, which would slow each hit
  size_t count = 0;
};

// The answer is in once a count of retired batches has reached `sequence`.
struct Arrival {
  const std::atomic<uint32_t>* retired = nullptr;
  uint32_t sequence = 0;
};

// Any thread may call anything.
class ReadCache {
 public:
  struct Read {
    Rank rank;
    uint64_t offset;
    std::span<std::byte> into;  // at most kLongestRead
    uint64_t end;               // of the rank's memory, beyond which nothing is fetched ahead
    Nanos now;
    bool miss_is_news = false;  // so a miss drops all lines before it asks for any
  };

  ReadCache(News& news, uint64_t most_bytes) : news_(news), most_bytes_(most_bytes) {}

  // True for a hit. After a miss, `fills` has the lines to ask for.
  bool read(Reader& reader, const Read& read, Fills& fills);
  void sent(const Fill& fill, Arrival arrival);
  void cancel(const Fill& fill);

  // Follows a write of this rank's to those bytes, once that is issued. With `values` the lines are
  // updated, and else dropped. Returns whether the window may still have lines.
  bool write(Reader& reader, Rank rank, uint64_t offset, uint64_t bytes, const std::byte* values);
  // No reply reaches the reader's lines any more.
  void forget(Reader& reader);

 private:
  using Source = Reader::Source;
  struct InFlight {
    Line* line;
    Reader* reader;
    Arrival arrival;
  };

  uint64_t stamp_of(Reader& reader);
  Line* holding(const Reader& reader, const Source& source, uint64_t offset, uint64_t bytes,
                Nanos now) const;
  bool serve(Reader& reader, const Source& source, const Read& read);
  void use(Reader& reader, Line& line, uint64_t offset, Nanos now);
  void miss(Reader& reader, Source& source, uint64_t offset, uint32_t misses_needed, Nanos now,
            Fills& fills);
  void fetch_ahead(Reader& reader, Source& source, const Read& read, Fills& fills);
  void fetch_block(Reader& reader, Source& source, const Read& read, Fills& fills);
  bool worn_out(const Reader& reader, const Line& line, Nanos now) const;
  template <class Ended>
  void end_flights(Ended ended);

  News& news_;
  const uint64_t most_bytes_;
  Mutex mutex_;
  std::optional<Lines> lines_;  // from the first read on
  std::vector<InFlight> in_flight_;
  uint64_t period_ = 1;  // counts news
  uint64_t writes_ = 0;  // counts completed writes to windows with their own memory
  uint64_t sources_ = 0;
  uint64_t fresh_lines_ = 0;  // fetched in this period, and not for having worn out
  Nanos last_fill_ = 0;
};

}  // namespace sluice::cache
