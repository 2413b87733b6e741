#include "oshmem/symmetric/watch.h"

#include <random>

#include "opal/base/failure.h"

namespace sluice::shmem {
namespace {

template <class Signed>
unsigned order_of(const struct sluice_shmem_watch& watch, size_t index) {
  using Unsigned = std::make_unsigned_t<Signed>;
  const Signed seen =
      __atomic_load_n(static_cast<const Signed*>(watch.variables) + index, __ATOMIC_ACQUIRE);
  const Signed value = static_cast<const Signed*>(watch.values)[watch.one_value ? 0 : index];
  if (seen == value) return SLUICE_EQUAL;
  const bool less =
      watch.is_signed ? seen < value : static_cast<Unsigned>(seen) < static_cast<Unsigned>(value);
  return less ? SLUICE_LESS : SLUICE_GREATER;
}

}  // namespace

Watcher::Watcher(const struct sluice_shmem_watch& watch) : watch_(watch) {
  if (watch.width == 0) fail(Cause::kType, "the variable is not of an integer type");
  if (watch.orders == 0) fail(Cause::kArgument, "the comparison is none of the SHMEM_CMP_ ones");
  while (first_open_ < watch.count && !included(first_open_)) ++first_open_;
}

bool Watcher::satisfied(size_t index) const {
  if (!included(index)) return false;
  switch (watch_.width) {
    case sizeof(int16_t): return watch_.orders & order_of<int16_t>(watch_, index);
    case sizeof(int32_t): return watch_.orders & order_of<int32_t>(watch_, index);
    default: return watch_.orders & order_of<int64_t>(watch_, index);
  }
}

bool Watcher::look() {
  if (watch_.quorum == SLUICE_ALL) return look_for_all();
  const bool met = watch_.quorum == SLUICE_ANY ? look_for_any() : look_for_some();
  return met || first_open_ == watch_.count;
}

bool Watcher::look_for_all() {
  while (first_open_ < watch_.count && (!included(first_open_) || satisfied(first_open_))) {
    ++first_open_;
  }
  answer_ = first_open_ == watch_.count;
  return answer_;
}

// The standard wants a series of calls to return each satisfied index in the end. A rotating start
// could fall in step with a program that alternates between two arrays.
bool Watcher::look_for_any() {
  thread_local std::minstd_rand starts;
  const size_t start = starts();
  for (size_t step = 0; step < watch_.count; ++step) {
    answer_ = (start + step) % watch_.count;
    if (satisfied(answer_)) return true;
  }
  answer_ = SIZE_MAX;
  return false;
}

bool Watcher::look_for_some() {
  answer_ = 0;
  for (size_t index = first_open_; index < watch_.count; ++index) {
    if (satisfied(index)) watch_.indices[answer_++] = index;
  }
  return answer_ > 0;
}

}  // namespace sluice::shmem
