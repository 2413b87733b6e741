// The steps that the C door takes for a call with one predefined type.
#pragma once

#include "ompi/rma/window.h"

namespace sluice {

// False leaves the call to communicate().
inline bool try_plain(rma::Window& window, Action action, Op op, const void* origin, void* result,
                      int count, const rma::Datatype& type, int rank, int64_t displacement) {
  const rma::Plain plain = window.check_plain(action, op, count, type, rank, displacement);
  if (!plain.target) return false;
  if (!window.try_short(plain, origin, result)) window.issue_plain(plain, origin, result);
  return true;
}

}  // namespace sluice
