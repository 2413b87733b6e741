// What Sluice does when UCX cannot register memory, as under a low `ulimit -l`.
#pragma once

#include <atomic>

#include "opal/base/backoff.h"
#include "opal/base/runtime.h"
#include "opal/transport/ucx/handles.h"
#include "opal/transport/ucx/log.h"

namespace sluice {

// Any thread may call anything.
class PinningFallback {
 public:
  explicit PinningFallback(Runtime& runtime);
  PinningFallback(const PinningFallback&) = delete;
  ~PinningFallback();

  void warn_once(const std::string& failure);
  // UCX 1.13 loses a request whenever it cannot register the local buffer of a put or get. So
  // buffers of that order of size are tried again only now and then.
  void note_unregistered(size_t bytes, ucs_status_t status);
  bool worth_trying(size_t bytes) {
    if (bytes >= too_large_ && backoff_.due()) too_large_ = SIZE_MAX;
    return bytes < too_large_;
  }
  bool lost_requests() const { return lost_requests_; }
  // Bytes that UCX copies into its own buffers, and so never tries to register.
  ucp_datatype_t copied_bytes() const { return copied_bytes_; }

 private:
  Runtime& runtime_;
  ucp_datatype_t copied_bytes_ = 0;
  std::atomic<bool> warned_{false};
  std::atomic<bool> lost_requests_{false};
  Backoff backoff_;
  std::atomic<size_t> too_large_{SIZE_MAX};
};

}  // namespace sluice
