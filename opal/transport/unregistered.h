// What a transport says when the network refuses to register memory.
#pragma once

#include <sys/resource.h>

#include "opal/base/failure.h"

namespace sluice {

inline std::string unregistered_warning(const std::string& failure) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return text("warning: ", failure, " (the locked-memory limit, ulimit -l, is ",
              limit.rlim_cur == RLIM_INFINITY ? "unlimited" : text(limit.rlim_cur / 1024, " KiB"),
              "); batches serve that memory instead of RDMA, until a later try succeeds");
}

}  // namespace sluice
