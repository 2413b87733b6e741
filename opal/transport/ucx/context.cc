#include "opal/transport/ucx/context.h"

#include <algorithm>
#include <cstdlib>

#include "opal/base/limits.h"
#include "opal/base/typed_values.h"
#include "opal/memory/pool.h"
#include "opal/transport/ucx/log.h"
#include "opal/transport/ucx/version.h"

namespace sluice {
namespace {

using Config = UcxHandle<ucp_config_t, ucp_config_release>;

Config read_config() {
  ucp_config_t* config = nullptr;
  check_ucx(ucp_config_read("MPI", nullptr, &config), "reading UCX's settings");
  return Config(config);
}

ucp_context_h start_ucx(const ucp_config_t* config, const NetworkPlan& plan) {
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
  return context;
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
void adjust_defaults(ucp_config_t* config, bool may_cache) {
  const auto set = [=](const std::string& name, const char* value) {
    check_ucx(ucp_config_modify(config, name.c_str(), value), "changing a setting of UCX");
  };
  set("TLS", without_posix(setting_in(config, "TLS")).c_str());
  // UCM would refuse the cache anyway, which is an error where the operator has asked for one.
  if (!may_cache) set("RCACHE_ENABLE", "n");
  // UCX starts a transport on its first use, and aborts if it has no descriptor left just then.
  // Starting all at once makes each poll slower, so that is only for a process with few.
  if (!has_ample_resources()) set("ADAPTIVE_PROGRESS", "n");
  // TCP's 8 KiB segments would cut every batch into many system calls. These hold the longest
  // batch that `sluice tune` tries, and UCX's own headers.
  if (!is_set({"UCX_TCP_TX_SEG_SIZE", "UCX_TCP_RX_SEG_SIZE"})) {
    set(ucx_setting_name("TCP", "TX_SEG_SIZE"), "513k");
    set(ucx_setting_name("TCP", "RX_SEG_SIZE"), "513k");
  }
  // The first message to a peer waits while UCX rates each protocol. Sluice's messages are eager,
  // and ask for neither a reply endpoint nor failover.
  if (!is_set({"UCX_PROTOS", "MPI_UCX_PROTOS"})) set("PROTOS", "^am/rndv,am/*/reply,am/*/psn");
  // UCP allocates only a pool of headers for Sluice, and would clear a huge page for the first.
  if (!is_set({"UCX_ALLOC_PRIO", "MPI_UCX_ALLOC_PRIO"})) set("ALLOC_PRIO", "mmap,heap");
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
uint32_t read_rdma_segment() {
  constexpr int64_t kDefault = 8256;
  constexpr int64_t kUcxHeaders = 64;
  std::optional<int64_t> least;
  for (const std::string transport : {"IB", "RC", "RC_VERBS", "RC_MLX5", "DC_MLX5"}) {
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

// UCX only prints them, in lines like "#  resource 1  :  md 1  dev 1  flags -- tcp/eth0".
std::vector<std::string> list_resources(ucp_context_h context) {
  std::istringstream lines(
      printed_by([=](FILE* stream) { ucp_context_print_info(context, stream); }));
  std::vector<std::string> resources;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(" resource ") != std::string::npos)
      resources.push_back(line.substr(line.rfind(' ') + 1));
  }
  return resources;
}

}  // namespace

UcxContext::UcxContext(const NetworkPlan& plan) : plan_(plan) {
  const DefaultFloatEnvironment environment;
  filter_ucx_log();
  const Config config = read_config();
  keepalive_ = keepalive_interval(config.get());
  rdma_segment_ = read_rdma_segment();
  adjust_defaults(config.get(), hooks_.may_cache());
  handle_.reset(start_ucx(config.get(), plan));
  resources_ = list_resources(handle_.get());
}

}  // namespace sluice
