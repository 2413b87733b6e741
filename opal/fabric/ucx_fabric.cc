#include "opal/fabric/ucx_fabric.h"

#include <cstdlib>
#include <fstream>

#include "opal/fabric/ucx_port.h"
#include "opal/fabric/ucx_version.h"

namespace sluice {
namespace {

using Config = UcxHandle<ucp_config_t, ucp_config_release>;
using Context = UcxHandle<ucp_context, ucp_cleanup>;

Config read_config() {
  ucp_config_t* config = nullptr;
  check_ucx(ucp_config_read(nullptr, nullptr, &config), "reading UCX's settings");
  return Config(config);
}

Context start_ucx(const ucp_config_t* config) {
  ucp_params_t params{};
  params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED;
  params.features =
      UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP;
  params.mt_workers_shared = 1;
  ucp_context_h context = nullptr;
  check_ucx(ucp_init(&params, config, &context), "starting UCX");
  return Context(context);
}

bool has_tcp(ucp_context_h context) {
  const auto print = [=](FILE* stream) { ucp_context_print_info(context, stream); };
  return printed_by(print).find(" tcp/") != std::string::npos;
}

// TCP's 8 KiB segments would cut every batch into many system calls.
void widen_tcp_segments(ucp_config_t* config) {
  constexpr const char* kSegment = "513k";  // the longest default batch and UCX's own headers
  if (std::getenv("UCX_TCP_TX_SEG_SIZE") || std::getenv("UCX_TCP_RX_SEG_SIZE")) return;
  for (const char* setting : {"TX_SEG_SIZE", "RX_SEG_SIZE"}) {
    check_ucx(ucp_config_modify(config, ucx_setting_name("TCP", setting).c_str(), kSegment),
              "setting the TCP segment size");
  }
}

// UCX leaves its sockets with the host's congestion control.
bool tcp_is_paced() {
  std::string name;
  std::ifstream("/proc/sys/net/ipv4/tcp_congestion_control") >> name;
  return name.starts_with("bbr");
}

// UCX prints a time in microseconds, or "inf".
LinkWatch::Seconds keepalive_interval(const ucp_config_t* config) {
  constexpr std::string_view kName = "UCX_KEEPALIVE_INTERVAL=";
  const std::string settings = printed_by(
      [=](FILE* stream) { ucp_config_print(config, stream, nullptr, UCS_CONFIG_PRINT_CONFIG); });
  const size_t line = settings.find(kName);
  uint64_t microseconds = 0;
  if (line != std::string::npos) {
    std::istringstream(settings.substr(line + kName.size())) >> microseconds;
  }
  return microseconds > 0 ? std::chrono::microseconds(microseconds) : LinkWatch::Seconds::max();
}

class UcxFabric final : public Fabric {
 public:
  UcxFabric(Host& host, bool lends) : terms_{PinningFallback(host), lends, tcp_is_paced()} {
    const Config config = read_config();
    terms_.patience = keepalive_interval(config.get());
    widen_tcp_segments(config.get());
    context_ = start_ucx(config.get());
    if (has_tcp(context_.get())) return;
    // UCX would warn of settings that no transport has taken.
    context_.reset();
    context_ = start_ucx(read_config().get());
  }

  std::unique_ptr<Port> open_port(Receiver& receiver) override {
    return std::make_unique<UcxPort>(context_.get(), receiver, terms_);
  }

  std::unique_ptr<Registration> enroll(std::span<std::byte> memory, Reach reach) override {
    if (reach == Reach::kSingleCopy) return terms_.copies.enroll();
    try {
      const QuietUcx quiet;
      return std::make_unique<UcxRegistration>(context_.get(), memory);
    } catch (const Failure& failure) {
      terms_.pinning.warn_once(failure.what());
      return nullptr;
    }
  }

  // UCX_RCACHE_MAX_UNRELEASED would do this on UCX's own thread, racing with UCP's lookups.
  void forget_unmapped() override {
    if (!ucx_queues_unmappings()) return;
    try {
      const QuietUcx quiet;
      const UcxRegistration passing(context_.get(), {&token_, 1});
    } catch (const Failure&) {
      // The cache empties its queue before it registers, so a refusal serves as well.
    }
  }

 private:
  UcxTerms terms_;
  std::byte token_{};
  Context context_;
};

}  // namespace

std::unique_ptr<Fabric> open_ucx_fabric(Host& host, bool lends) {
  return std::make_unique<UcxFabric>(host, lends);
}

}  // namespace sluice
