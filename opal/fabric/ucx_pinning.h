// What Sluice does when UCX cannot register memory, as under a low `ulimit -l`.
#pragma once

#include <atomic>

#include "opal/base/host.h"
#include "opal/fabric/ucx_handles.h"

namespace sluice {

// While it lasts, UCX logs nothing from this thread: it would complain of every attempt.
class QuietUcx {
 public:
  QuietUcx();
  QuietUcx(const QuietUcx&) = delete;
  ~QuietUcx();
};

// Any thread may call anything.
class PinningFallback {
 public:
  explicit PinningFallback(Host& host);
  PinningFallback(const PinningFallback&) = delete;
  ~PinningFallback();

  void warn_once(const std::string& failure);
  // Bytes that UCX copies into its own buffers, and so never tries to register.
  ucp_datatype_t copied_bytes() const { return copied_bytes_; }

 private:
  Host& host_;
  ucp_datatype_t copied_bytes_ = 0;
  std::atomic<bool> warned_{false};
};

}  // namespace sluice
