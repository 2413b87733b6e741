// What Sluice does when UCX cannot register memory, as under a low `ulimit -l`, or must not.
#pragma once

#include <atomic>

#include "opal/base/backoff.h"
#include "opal/base/runtime.h"
#include "opal/transport/ucx/handles.h"
#include "opal/transport/ucx/log.h"
#include "opal/transport/ucx/memory_hooks.h"

namespace sluice {

// Any thread may call anything.
class PinningFallback {
 public:
  PinningFallback(Runtime& runtime, MemoryHooks& hooks);
  PinningFallback(const PinningFallback&) = delete;
  ~PinningFallback();

  // False, with one warning, once the registration cache can no longer be trusted.
  bool may_register() { return hooks_.cache_is_right() || refuse(); }
  void warn_once(const std::string& failure);
  // UCX 1.13 loses a request whenever it cannot register the local buffer of a put or get. So
  // buffers of that order of size are tried again only now and then.
  void note_unregistered(size_t bytes, ucs_status_t status);
  bool worth_trying(size_t bytes) {
    if (bytes >= too_large_ && backoff_.due()) too_large_ = SIZE_MAX;
    return bytes < too_large_ && may_register();
  }
  bool lost_requests() const { return lost_requests_; }
  // Bytes that UCX copies into its own buffers, and so never tries to register.
  ucp_datatype_t copied_bytes() const { return copied_bytes_; }

 private:
  bool refuse();

  Runtime& runtime_;
  MemoryHooks& hooks_;
  ucp_datatype_t copied_bytes_ = 0;
  std::atomic<bool> warned_{false};
  std::atomic<bool> refused_{false};
  std::atomic<bool> lost_requests_{false};
  Backoff backoff_;
  std::atomic<size_t> too_large_{SIZE_MAX};
};

}  // namespace sluice
