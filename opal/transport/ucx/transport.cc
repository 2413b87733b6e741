#include "opal/transport/ucx/transport.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include "opal/transport/ucx/interface.h"
#include "opal/transport/ucx/room.h"
#include "opal/transport/ucx/version.h"

namespace sluice {
namespace {

// Opening RDMA adapters is slow. So a context that was started to list them is kept for the
// transport, and a transport's list serves later questions.
class Contexts {
 public:
  // Never destroyed: a window may be made until the process's last destructor.
  static Contexts& instance() {
    static auto* const contexts = new Contexts();
    return *contexts;
  }

  std::vector<std::string> resources(const NetworkPlan& plan) {
    const std::lock_guard guard(mutex_);
    if (!resources_.empty()) return resources_;
    spare_ = start(plan);
    if (std::ranges::none_of(resources_, is_rdma_adapter)) spare_.reset();
    return resources_;
  }

  std::unique_ptr<UcxContext> take(const NetworkPlan& plan) {
    const std::lock_guard guard(mutex_);
    if (spare_ && spare_->suits(plan)) return std::move(spare_);
    spare_.reset();
    return start(plan);
  }

 private:
  // UCX complains at exit of a context that is left. A forked child lacks the context's thread.
  Contexts() {
    std::atexit([] {
      if (instance().owner_ == getpid()) instance().spare_.reset();
    });
  }

  std::unique_ptr<UcxContext> start(const NetworkPlan& plan) {
    auto context = std::make_unique<UcxContext>(plan);
    resources_ = context->resources();
    return context;
  }

  const pid_t owner_ = getpid();
  std::mutex mutex_;
  std::unique_ptr<UcxContext> spare_;
  std::vector<std::string> resources_;
};

class UcxTransport final : public Transport {
 public:
  UcxTransport(Runtime& runtime, const NetworkPlan& plan)
      : context_(Contexts::instance().take(plan)),
        config_{*context_, PinningFallback(runtime, context_->hooks()), plan.zero_copy,
                ucx_is_multi_threaded()} {}
  ~UcxTransport() override { MemoryHooks::stop_vouching(); }

  std::unique_ptr<Interface> open_interface(Receiver& receiver) override {
    require_room_for_ucx(context_->resources().size());
    return std::make_unique<UcxInterface>(receiver, config_);
  }

  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory,
                                                AccessMethod method) override {
    if (method != AccessMethod::kRdma || !config_.pinning.may_register()) return nullptr;
    try {
      const QuietUcx quiet;
      return std::make_unique<UcxRegistration>(context_->handle(), memory);
    } catch (const Failure& failure) {
      config_.pinning.warn_once(failure.what());
      return nullptr;
    }
  }

  // UCX_RCACHE_MAX_UNRELEASED would do this on UCX's own thread, racing with UCP's lookups.
  void forget_unmapped() override {
    if (!ucx_queues_unmappings() || !context_->hooks().may_cache()) return;
    try {
      const QuietUcx quiet;
      const UcxRegistration passing(context_->handle(), {&token_, 1});
    } catch (const Failure&) {
      // The cache empties its queue before it registers, so a refusal serves as well.
    }
  }

  // UCX emulates them wherever the adapter has none, and does not tell.
  bool has_atomics() const override { return config_.may_emulate; }
  Shortage shortage() const override { return ucx_shortage(); }

 private:
  std::unique_ptr<UcxContext> context_;
  UcxConfig config_;
  std::byte token_{};
};

}  // namespace

void require_fit_ucx() {
  if (ucx_release() >= UcxRelease{UCP_API_MAJOR, UCP_API_MINOR}) return;
  fail(Cause::kSystem, "the process has loaded UCX ", ucp_get_version_string(),
       ", but Sluice was built with ", UCP_API_MAJOR, ".", UCP_API_MINOR,
       " and needs that or a later one");
}

std::vector<std::string> list_ucx_devices(const NetworkPlan& plan) {
  return Contexts::instance().resources(plan);
}

std::unique_ptr<Transport> open_ucx_transport(Runtime& runtime, const NetworkPlan& plan) {
  return std::make_unique<UcxTransport>(runtime, plan);
}

decltype(&require_fit_ucx) const sluice_require_fit_ucx = require_fit_ucx;
decltype(&list_ucx_devices) const sluice_list_ucx_devices = list_ucx_devices;
decltype(&open_ucx_transport) const sluice_open_ucx_transport = open_ucx_transport;

}  // namespace sluice
