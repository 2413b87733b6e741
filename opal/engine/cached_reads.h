// The read cache's path: a small get is served from the cache if it can be. Otherwise it takes its
// usual path, and the lines that the cache wants are asked for in the same batch.
#pragma once

#include "opal/engine/operation.h"
#include "opal/engine/window.h"

namespace sluice {

// Turns the cache on for a new window, unless the runtime cannot report news. Returns the mode that
// is in force. Both are values of Settings::read_cache.
int64_t start_read_cache(Window& window, int64_t mode);

// One get on that path. The constructor looks it up.
class CachedGet {
 public:
  CachedGet(Window& window, Target& target, const Operation& get, bool miss_is_news = false);
  CachedGet(const CachedGet&) = delete;
  // Gives back the lines that were not asked for.
  ~CachedGet();

  // Whether the result is in. In the check mode, it never is.
  bool served() const { return hit_ && !reader_.checks(); }
  // These follow the get's usual path, in this order. In the check mode, the second waits for the
  // result of a hit, as the program may overwrite that as soon as it has it.
  void ask_for_lines();
  void check();

 private:
  Window& window_;
  cache::Reader& reader_;
  Target& target_;
  const Operation& get_;
  cache::Fills fills_;
  size_t asked_ = 0;
  std::vector<std::byte> cached_;  // in the check mode
  bool hit_ = false;
};

// Follows a put or atomic on a target whose reads are cached.
void note_cached_write(Window& window, Target& target, const Operation& write);

// Coarray libraries take a shared lock around each get. Such an epoch needs no message if its line
// came under the last lock that was really taken, with no news since: it is as if the get had been
// made then. Any other lock is news.
//
// Follows the opening of a shared epoch that has not been sent. False if the cache cannot serve it,
// so that it is news.
bool begin_cached_epoch(Target& target);
// Closes the epoch with `flags`, as close_epoch() does, if it holds one small get and no more.
// Otherwise it does nothing, and returns false.
bool close_cached_epoch(Window& window, Target& target, wire::Flags flags);

// Notes news as the call that holds it returns.
class NewsOnReturn {
 public:
  explicit NewsOnReturn(const Window& window) : news_(window.process().news) {}
  NewsOnReturn(const NewsOnReturn&) = delete;
  ~NewsOnReturn() { news_.note(); }

 private:
  News& news_;
};

}  // namespace sluice
