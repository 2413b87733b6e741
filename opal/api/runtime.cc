#include "opal/api/runtime.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "opal/api/news.h"
#include "opal/network/network.h"

namespace sluice {
namespace {

// MPICH's launcher drops what is still in a rank's pipe when it hears of an abort. So the message
// that explains one is given time to be read, but a reader that has stopped holds up no abort.
void wait_until_stderr_is_read() {
  using namespace std::chrono_literals;
  std::fflush(stderr);
  std::error_code closed;
  if (!std::filesystem::is_fifo("/dev/stderr", closed)) return;
  const auto limit = std::chrono::steady_clock::now() + 1s;
  for (int unread = 0; ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0 &&
                       std::chrono::steady_clock::now() < limit;) {
    std::this_thread::sleep_for(50us);
  }
}

class FrontEndRuntime final : public Runtime {
 public:
  explicit FrontEndRuntime(const sluice_runtime& given) : given_(given) {}

  Nanos now() override {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  Nanos coarse_now() override {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    return time.tv_sec * kSecond + time.tv_nsec;
  }
  void log(const std::string& line) override {
    std::fprintf(stderr, "sluice: rank %u: %s\n", job_rank(given_.name), line.c_str());
  }
  void poll() override { given_.poll(); }
  void yield() override { sched_yield(); }
  void complete(Request* request, Cause outcome) override {
    given_.complete(request, code_of(outcome));
  }
  void abort_job() override {
    wait_until_stderr_is_read();
    given_.abort_job();
  }
  const char* report_news(News& news) override { return listen_for_news(news); }
  std::vector<uint32_t> spare_cpus() override {
    std::vector<uint32_t> cpus(CPU_SETSIZE);
    cpus.resize(given_.find_spare_cpus(cpus.data(), cpus.size()));
    return cpus;
  }

  int code_of(Cause cause) const { return given_.error_codes[static_cast<size_t>(cause)]; }

 private:
  sluice_runtime given_;
};

Identity identify(const sluice_runtime& given) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return {given.name,
          given.job_ranks,
          name.data(),
          given.threads,
          given.host_ranks > given.host_cpus,
          given.host_ranks,
          !given.never_polls,
          std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count()};
}

struct Engine {
  explicit Engine(const sluice_runtime& given)
      : runtime(given),
        process(runtime, identify(given), read_settings(given),
                {[this] { return start_network(); }}) {}

  TransportPlan::Network start_network() {
    // Without the assist thread, a local flush of a zero-copy send would wait for a computing peer.
    const NetworkPlan plan{.zero_copy = process.settings.progress_thread != 0,
                           .job_ranks = process.identity.job_ranks,
                           .host_ranks = process.identity.host_ranks};
    auto transport = open_network(runtime, process.settings, plan);
    const char* name = name_of(chosen_network(process.settings, plan).network);
    if (!process.settings.report.empty()) {
      const NetworkChoice choice = describe_network(process.settings);
      process.note_network({name, choice.device, choice.reason});
    }
    return {std::move(transport), name};
  }

  Settings read_settings(const sluice_runtime& given) {
    Settings settings;
    for (size_t i = 0; i < parameters().size(); ++i) {
      try {
        const char* typed = given.values ? given.values[i] : nullptr;
        if (!typed) typed = parameters()[i].in_environment();
        if (typed) parameters()[i].assign(settings, typed);
      } catch (const Failure& failure) {
        if (!refusal) refusal = failure;
      }
    }
    const bool speaks = job_rank(given.name) == 0;
    if (given.never_polls && !std::exchange(settings.progress_thread, 1) && speaks) {
      runtime.log(
          "warning: the assist thread stays on, as only it can serve peers while this MPI waits");
    }
    if (speaks) {
      for (const std::string& warning : misspelt_variables(!given.values)) runtime.log(warning);
    }
    return settings;
  }

  FrontEndRuntime runtime;
  std::optional<Failure> refusal;
  Process process;
};

// Never destroyed at exit: a job that ends without finalizing may still be using it.
std::atomic<Engine*> engine{nullptr};

}  // namespace

Process& the_process() { return engine.load()->process; }

const std::optional<Failure>& settings_refusal() { return engine.load()->refusal; }

int report_failure(const char* window_name) noexcept {
  FrontEndRuntime& runtime = engine.load()->runtime;
  try {
    const Failure failure = current_failure();
    const std::string window = window_name ? window_title(window_name) + ": " : "";
    const std::string message = text(window, current_call, ": ", failure.what());
    runtime.log(message);
    the_process().note_trouble(message, false);
    wait_until_stderr_is_read();  // the error handler may abort
    return runtime.code_of(failure.cause());
  } catch (const std::exception&) {
    return runtime.code_of(Cause::kMemory);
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
    the_process().runtime.log("a component cannot serve this window beside libsluice-mpi.so");
    return false;
  }
  try {
    engine = new Engine(*runtime);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

void sluice_stop() {
  stop_listening_for_news();
  delete engine.exchange(nullptr);
}

int sluice_poll(bool threads) {
  Engine* running = engine.load(std::memory_order_acquire);
  if (!running) return 0;
  try {
    if (threads) running->process.workers.expect_threads();
    return static_cast<int>(running->process.poll_for_runtime());
  } catch (const std::exception&) {
    // No call can return this, and a peer may be waiting for the message that it cost.
    current_call = "progress";
    report_failure(nullptr);
    running->runtime.abort_job();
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
