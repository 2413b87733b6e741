// Sluice's own UCP context, with the operator's settings and the defaults that suit batches.
#pragma once

#include "opal/transport/ucx/handles.h"
#include "opal/transport/ucx/link_watch.h"
#include "opal/transport/ucx/memory_hooks.h"

namespace sluice {

class UcxContext {
 public:
  explicit UcxContext(const NetworkPlan& plan);

  bool suits(const NetworkPlan& plan) const {
    return plan.job_ranks == plan_.job_ranks && plan.host_ranks == plan_.host_ranks;
  }
  ucp_context_h handle() const { return handle_.get(); }
  MemoryHooks& hooks() { return hooks_; }
  // One for each transport of each device, like "rc_mlx5/mlx5_0:1".
  const std::vector<std::string>& resources() const { return resources_; }
  // A peer is lost when its host has been silent for so long.
  LinkWatch::Seconds keepalive() const { return keepalive_; }
  // What one receive buffer of a reliable connection holds of a message.
  uint32_t rdma_segment() const { return rdma_segment_; }

 private:
  NetworkPlan plan_;
  MemoryHooks hooks_;
  UcxHandle<ucp_context, ucp_cleanup> handle_;
  std::vector<std::string> resources_;
  LinkWatch::Seconds keepalive_{};
  uint32_t rdma_segment_ = 0;
};

}  // namespace sluice
