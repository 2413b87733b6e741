#include "opal/api/runtime.h"

#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <cstdio>

#include "opal/transport/shm/transport.h"
#include "opal/transport/ucx/loader.h"

namespace sluice {
namespace {

class RuntimeHost final : public Host {
 public:
  explicit RuntimeHost(const sluice_runtime& runtime) : runtime_(runtime) {}

  Nanos now() override {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  void log(const std::string& line) override {
    std::fprintf(stderr, "sluice: rank %u: %s\n", job_rank(runtime_.name), line.c_str());
  }
  void poll() override { runtime_.poll(); }
  void yield() override { sched_yield(); }
  void complete(Request* request, Cause outcome) override {
    runtime_.complete(request, code_of(outcome));
  }
  void abort_job() override { runtime_.abort_job(); }
  std::vector<uint32_t> spare_cpus() override {
    std::vector<uint32_t> cpus(CPU_SETSIZE);
    cpus.resize(runtime_.find_spare_cpus(cpus.data(), cpus.size()));
    return cpus;
  }

  int code_of(Cause cause) const { return runtime_.error_codes[static_cast<size_t>(cause)]; }

 private:
  sluice_runtime runtime_;
};

Identity identify(const sluice_runtime& runtime) {
  std::array<char, HOST_NAME_MAX + 1> node{};
  gethostname(node.data(), node.size() - 1);
  return {runtime.name,
          runtime.job_ranks,
          node.data(),
          runtime.threads,
          runtime.node_ranks > runtime.node_cpus,
          runtime.node_ranks,
          !runtime.never_polls,
          std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()};
}

struct Engine {
  explicit Engine(const sluice_runtime& runtime)
      : host(runtime), process(host, identify(runtime), read_settings(runtime), [this] {
          // Without the assist thread, a local flush of a zero-copy send would wait for a computing
          // peer.
          const UcxPlan plan{.zero_copy = process.settings.progress_thread != 0,
                             .job_ranks = process.identity.job_ranks,
                             .node_ranks = process.identity.node_ranks};
          return add_shared_memory(load_ucx_transport(host, plan), plan.node_ranks > 1);
        }) {}

  Settings read_settings(const sluice_runtime& runtime) {
    Settings settings;
    for (size_t i = 0; i < parameters().size(); ++i) {
      try {
        const char* typed = runtime.values ? runtime.values[i] : nullptr;
        if (!typed) typed = parameters()[i].in_environment();
        if (typed) parameters()[i].assign(settings, typed);
      } catch (const Failure& failure) {
        if (!refusal) refusal = failure;
      }
    }
    const bool speaks = job_rank(runtime.name) == 0;
    if (runtime.never_polls && !std::exchange(settings.progress_thread, 1) && speaks) {
      host.log(
          "warning: the assist thread stays on, as only it can serve peers while this MPI waits");
    }
    if (!runtime.values && speaks) {
      for (const std::string& warning : misspelt_variables()) host.log(warning);
    }
    return settings;
  }

  RuntimeHost host;
  std::optional<Failure> refusal;
  Process process;
};

// Never destroyed at exit: a job that ends without finalizing may still be using it.
std::atomic<Engine*> engine{nullptr};

}  // namespace

Process& the_process() { return engine.load()->process; }

const std::optional<Failure>& settings_refusal() { return engine.load()->refusal; }

int report_failure(const char* window_name) noexcept {
  RuntimeHost& host = engine.load()->host;
  try {
    const Failure failure = current_failure();
    const std::string window = window_name ? "window " + quote(window_name) + ": " : "";
    const std::string message = text(window, current_call, ": ", failure.what());
    host.log(message);
    the_process().note_trouble(message, false);
    return host.code_of(failure.cause());
  } catch (const std::exception&) {
    return host.code_of(Cause::kMemory);
  }
}

void RuntimeGroup::allreduce_or(std::span<std::byte> bytes) {
  if (!group_.allreduce_or(group_.context, bytes.data(), bytes.size())) {
    fail(Cause::kSystem, "an allreduce on the window's communicator failed");
  }
}

}  // namespace sluice

using namespace sluice;

bool sluice_running() { return engine.load() != nullptr; }

void sluice_number_job(uint32_t job) { the_process().job = job; }

void sluice_complain(const char* window_name, const char* call, const char* cause) {
  guarded(
      call, [=] { return window_name; }, [=] { fail(Cause::kArgument, cause); });
}

bool sluice_start(const sluice_runtime* runtime) {
  if (sluice_running()) {
    the_process().host.log("a component cannot serve this window beside libsluice-mpi.so");
    return false;
  }
  try {
    engine = new Engine(*runtime);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void sluice_stop() { delete engine.exchange(nullptr); }

int sluice_poll(bool threads) {
  Engine* running = engine.load(std::memory_order_acquire);
  if (!running) return 0;
  try {
    if (threads) running->process.workers.expect_threads();
    return static_cast<int>(running->process.poll_for_host());
  } catch (const std::exception&) {
    // No call can return this, and a peer may be waiting for the message that it cost.
    current_call = "progress";
    report_failure(nullptr);
    running->host.abort_job();
    return 0;
  }
}

void sluice_note_death(uint64_t name) {
  // The news may come in the middle of a call, which must keep its name.
  guarded(
      current_call, [] { return nullptr; }, [=] { the_process().deaths.note(name); });
}

uint64_t sluice_read_counter(size_t index) {
  uint64_t value = 0;
  if (!engine.load()) return value;
  guarded(
      "MPI_T_pvar_read", [] { return nullptr; },
      [&] { value = the_process().totals().all[index]; });
  return value;
}
