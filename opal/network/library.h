// libsluice-ucx.so and libsluice-ofi.so. Each is loaded only when a window needs it, as loading a
// network's library changes a process, and it is never unloaded.
#pragma once

#include "opal/base/runtime.h"
#include "opal/network/choice.h"
#include "opal/transport/transport.h"

namespace sluice {

class NetworkLibrary {
 public:
  static bool is_built(Network network);

  // Fails, with the reason, if the library is missing or unfit.
  explicit NetworkLibrary(Network network);

  // As an Offer has them.
  std::vector<std::string> devices(const NetworkPlan& plan) const;
  std::unique_ptr<Transport> open(Runtime& runtime, const NetworkPlan& plan) const;

 private:
  // The library exports a pointer to each function, under a plain name.
  template <class Function>
  Function* entry(const std::string& name) const;

  Network network_;
  void* handle_ = nullptr;
};

}  // namespace sluice
