// The steps that the C door takes for a call with one predefined type.
#pragma once

#include "ompi/rma/window.h"

namespace sluice {

// False leaves the call to communicate().
inline bool try_plain(rma::Window& window, Action action, Op op, const void* origin, void* result,
                      int count, const rma::Datatype& type, int rank, int64_t displacement) {
  rma::Plain plain = window.check_plain(action, op, count, type, rank, displacement);
  if (plain.target && window.try_short(plain, origin, result)) return true;
  if (!plain.target) plain = window.open_plain(action, op, count, type, rank, displacement);
  if (plain.target) window.issue_plain(plain, origin, result);
  return plain.target != nullptr;
}

}  // namespace sluice
