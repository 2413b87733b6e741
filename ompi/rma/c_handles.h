// What c_api.h's opaque handles are.
#pragma once

#include "ompi/rma/c_api.h"
#include "ompi/rma/staging.h"
#include "ompi/rma/window.h"
#include "opal/api/runtime.h"

struct sluice_window : sluice::rma::Window {
  using Window::Window;

  sluice::rma::Staging staging;
};

struct sluice_type : sluice::rma::Datatype {
  using Datatype::Datatype;
};

namespace sluice::rma {

template <class Body>
[[gnu::always_inline]] inline int serve(const char* call, sluice_window* window, Body body) {
  return guarded(
      call, [=] { return window->name(); }, body);
}

}  // namespace sluice::rma
