#include "opal/fabric/ucx_fabric.h"

#include <sys/resource.h>

#include <atomic>
#include <cstdlib>

#include "opal/fabric/single_copy.h"
#include "opal/fabric/ucx_port.h"
#include "opal/fabric/ucx_version.h"

namespace sluice {
namespace {

// TCP's 8 KiB segments would cut every batch into many system calls.
void widen_tcp_segments(ucp_config_t* config) {
  constexpr const char* kSegment = "129k";  // the default batch and UCX's own headers
  if (std::getenv("UCX_TCP_TX_SEG_SIZE") || std::getenv("UCX_TCP_RX_SEG_SIZE")) return;
  for (const char* setting : {"TX_SEG_SIZE", "RX_SEG_SIZE"}) {
    check_ucx(ucp_config_modify(config, ucx_setting_name("TCP", setting).c_str(), kSegment),
              "setting the TCP segment size");
  }
}

std::string locked_memory_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? "unlimited" : text(limit.rlim_cur / 1024, " KiB");
}

class UcxFabric final : public Fabric {
 public:
  explicit UcxFabric(Host& host) : host_(host) {
    ucp_config_t* read = nullptr;
    check_ucx(ucp_config_read(nullptr, nullptr, &read), "reading UCX's settings");
    const UcxHandle<ucp_config_t, ucp_config_release> config(read);
    widen_tcp_segments(read);

    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED;
    params.features = UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 |
                      UCP_FEATURE_WAKEUP;
    params.mt_workers_shared = 1;
    ucp_context_h context = nullptr;
    check_ucx(ucp_init(&params, read, &context), "starting UCX");
    context_.reset(context);
  }

  std::unique_ptr<Port> open_port(Receiver& receiver) override {
    return std::make_unique<UcxPort>(context_.get(), receiver);
  }

  std::unique_ptr<Registration> enroll(std::span<std::byte> memory, Reach reach) override {
    if (reach == Reach::kSingleCopy) return enroll_single_copy();
    try {
      return std::make_unique<UcxRegistration>(context_.get(), memory);
    } catch (const Failure& failure) {
      if (!warned_.exchange(true)) {
        host_.say(text("warning: ", failure.what(), " (the locked-memory limit, ulimit -l, is ",
                       locked_memory_limit(), "); batches serve that memory instead of RDMA"));
      }
      return nullptr;
    }
  }

 private:
  Host& host_;
  UcxHandle<ucp_context, ucp_cleanup> context_;
  std::atomic<bool> warned_{false};
};

}  // namespace

std::unique_ptr<Fabric> open_ucx_fabric(Host& host) { return std::make_unique<UcxFabric>(host); }

}  // namespace sluice
