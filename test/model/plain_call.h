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

inline void communicate_uniformly(rma::Window& window, const rma::UniformCall& call) {
  Target* const target = window.access().if_open_or_routed(call.rank);
  if (!target || !window.try_communicate(call, *target, target->routed)) window.communicate(call);
}

}  // namespace sluice
