#include "opal/transport/ucx/transport.h"

#include <algorithm>
#include <cstdlib>

#include "opal/base/settings.h"
#include "opal/memory/pool.h"
#include "opal/transport/ucx/interface.h"
#include "opal/transport/ucx/room.h"
#include "opal/transport/ucx/version.h"

namespace sluice {
namespace {

using Config = UcxHandle<ucp_config_t, ucp_config_release>;
using Context = UcxHandle<ucp_context, ucp_cleanup>;

Config read_config() {
  ucp_config_t* config = nullptr;
  check_ucx(ucp_config_read("MPI", nullptr, &config), "reading UCX's settings");
  return Config(config);
}

Context start_ucx(const ucp_config_t* config, const NetworkPlan& plan) {
  ucp_params_t params{};
  params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_EPS | UCP_PARAM_FIELD_ESTIMATED_NUM_PPN;
  params.features =
      UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 | UCP_FEATURE_AMO64 | UCP_FEATURE_WAKEUP;
  params.mt_workers_shared = 1;
  params.estimated_num_eps = plan.job_ranks;
  params.estimated_num_ppn = plan.host_ranks;
  ucp_context_h context = nullptr;
  check_ucx(ucp_init(&params, config, &context), "starting UCX");
  return Context(context);
}

std::string setting_in(const ucp_config_t* config, const std::string& name) {
  const std::string all = printed_by(
      [=](FILE* stream) { ucp_config_print(config, stream, nullptr, UCS_CONFIG_PRINT_CONFIG); });
  const std::string label = "UCX_" + name + "=";
  const size_t line = all.find(label);
  if (line == std::string::npos) return {};
  return all.substr(line + label.size(), all.find('\n', line) - line - label.size());
}

// Of UCX's two kinds of shared memory, posix opens a peer's through /proc, which fails between user
// namespaces, and fills a container's small /dev/shm. sysv does neither. So posix serves only an
// operator who names it, or who excludes sysv.
std::string without_posix(const std::string& transports) {
  if (transports == "all") return "^posix";
  const bool excludes = transports.starts_with('^');
  std::string changed;
  std::istringstream names(transports.substr(excludes));
  for (std::string name; std::getline(names, name, ',');) {
    const bool both = name == "sm" || name == "shm" || name == "mm";
    if (excludes && (both || name == "sysv" || name == "posix")) return transports;
    changed.append(changed.empty() ? "" : ",").append(both ? "sysv" : name);
  }
  return excludes ? transports + ",posix" : changed;
}

bool is_set(std::initializer_list<const char*> variables) {
  return std::ranges::any_of(variables, [](const char* name) { return std::getenv(name); });
}

// Changes those of UCX's defaults that do not suit, unless the operator has set them.
void adjust_defaults(ucp_config_t* config) {
  const auto set = [=](const std::string& name, const char* value) {
    check_ucx(ucp_config_modify(config, name.c_str(), value), "changing a setting of UCX");
  };
  set("TLS", without_posix(setting_in(config, "TLS")).c_str());
  // UCX starts a transport on its first use, and aborts if it has no descriptor left just then.
  // Starting all at once makes each poll slower, so that is only for a process with few.
  if (!has_ample_resources()) set("ADAPTIVE_PROGRESS", "n");
  // TCP's 8 KiB segments would cut every batch into many system calls. These hold the longest
  // batch that `sluice tune` tries, and UCX's own headers.
  if (!is_set({"UCX_TCP_TX_SEG_SIZE", "UCX_TCP_RX_SEG_SIZE"})) {
    set(ucx_setting_name("TCP", "TX_SEG_SIZE"), "513k");
    set(ucx_setting_name("TCP", "RX_SEG_SIZE"), "513k");
  }
  // If a blocking connect is refused on a retry, as by a peer that has just died, UCX 1.13 fails
  // the endpoint twice and aborts. It would also block with the worker's lock held.
  if (!is_set({"UCX_TCP_CONN_NB"})) set(ucx_setting_name("TCP", "CONN_NB"), "y");
  // UD, which also sets up RC's connections, needs the peer's CPU for each acknowledgement. It
  // would give up a rank that a debugger has stopped after 30 s. This is a week.
  if (!is_set({"UCX_UD_TIMEOUT", "UCX_UD_VERBS_TIMEOUT", "UCX_UD_MLX5_TIMEOUT"})) {
    set("UD_TIMEOUT", "10080m");
  }
}

// UCP does not tell the size of a transport's receive buffers, so this reads their settings.
uint32_t rdma_segment() {
  constexpr int64_t kDefault = 8256;
  constexpr int64_t kUcxHeaders = 64;
  std::optional<int64_t> least;
  for (const std::string transport : {"IB", "RC", "RC_VERBS", "RC_MLX5", "DC_MLX5", "SRD"}) {
    const char* value = std::getenv(("UCX_" + transport + "_SEG_SIZE").c_str());
    if (const auto bytes = parse_size(value ? value : ""))
      least = std::min(*bytes, least.value_or(*bytes));
  }
  return std::clamp<int64_t>(least.value_or(kDefault) - kUcxHeaders, Pool::kSmallest, INT32_MAX);
}

// UCX prints a time in microseconds, or "inf".
LinkWatch::Seconds keepalive_interval(const ucp_config_t* config) {
  uint64_t microseconds = 0;
  std::istringstream(setting_in(config, "KEEPALIVE_INTERVAL")) >> microseconds;
  return microseconds > 0 ? std::chrono::microseconds(microseconds) : LinkWatch::Seconds::max();
}

// One for each transport of each device.
uint32_t count_interfaces(ucp_context_h context) {
  std::istringstream lines(
      printed_by([=](FILE* stream) { ucp_context_print_info(context, stream); }));
  uint32_t count = 0;
  for (std::string line; std::getline(lines, line);)
    count += line.find(" resource ") != std::string::npos;
  return count;
}

class UcxTransport final : public Transport {
 public:
  UcxTransport(Runtime& runtime, const NetworkPlan& plan)
      : config_{PinningFallback(runtime), plan.zero_copy} {
    filter_ucx_log();
    const Config config = read_config();
    config_.patience = keepalive_interval(config.get());
    config_.rdma_segment = rdma_segment();
    adjust_defaults(config.get());
    context_ = start_ucx(config.get(), plan);
  }

  std::unique_ptr<Interface> open_interface(Receiver& receiver) override {
    require_room_for_ucx(count_interfaces(context_.get()));
    return std::make_unique<UcxInterface>(context_.get(), receiver, config_);
  }

  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod /*method*/) override {
    try {
      const QuietUcx quiet;
      return std::make_unique<UcxRegistration>(context_.get(), memory);
    } catch (const Failure& failure) {
      config_.pinning.warn_once(failure.what());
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

  Shortage shortage() const override { return ucx_shortage(); }

 private:
  UcxConfig config_;
  std::byte token_{};
  Context context_;
};

}  // namespace

std::unique_ptr<Transport> open_ucx_transport(Runtime& runtime, const NetworkPlan& plan) {
  return std::make_unique<UcxTransport>(runtime, plan);
}

decltype(&open_ucx_transport) const sluice_open_ucx_transport = open_ucx_transport;

}  // namespace sluice
