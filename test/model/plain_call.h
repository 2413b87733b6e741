// The steps that the C API takes for a call with one predefined type, and such a type.
#pragma once

#include "ompi/rma/window.h"

namespace sluice {

inline const rma::Datatype& long_type() {
  static const rma::Datatype type(Layout::contiguous(sizeof(int64_t)),
                                  rma::Basic{Element::kInt64, rma::Family::kCInteger, "MPI_LONG"},
                                  true);
  return type;
}

// False leaves the call to communicate().
inline bool try_plain(rma::Window& window, Action action, Op op, const void* origin, void* result,
                      int64_t count, const rma::Datatype& type, int rank, int64_t displacement) {
  const OpKind kind{action, type.element_for(action), op};
  rma::Plain plain;
  if (Target* target = window.access().if_open(rank)) {
    plain = rma::Window::check_plain(*target, action, op, count, type, displacement);
  }
  if (!plain.target)
    return window.try_by_host(action, op, origin, result, count, type, rank, displacement);
  if (window.try_short(kind, plain, origin, result)) return true;
  window.issue_plain(kind, plain, origin, result);
  return true;
}

}  // namespace sluice
