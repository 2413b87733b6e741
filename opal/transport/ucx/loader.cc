#include "opal/transport/ucx/loader.h"

#include <dlfcn.h>
#include <malloc.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

namespace sluice {
namespace {

// As it loads, UCX replaces the program's handlers of these signals with its debugging aids. They
// are put back, unless the operator has asked for those aids.
class HandlersKept {
 public:
  HandlersKept() {
    for (Kept& kept : kept_) sigaction(kept.signal, nullptr, &kept.action);
  }
  HandlersKept(const HandlersKept&) = delete;
  ~HandlersKept() {
    for (const Kept& kept : kept_) {
      if (!std::getenv(kept.setting)) sigaction(kept.signal, &kept.action, nullptr);
    }
  }

 private:
  struct Kept {
    int signal;
    const char* setting = "UCX_HANDLE_ERRORS";
    struct sigaction action {};
  };

  std::array<Kept, 5> kept_{{{SIGHUP, "UCX_DEBUG_SIGNO"}, {SIGSEGV}, {SIGBUS}, {SIGFPE}, {SIGILL}}};
};

}  // namespace

std::unique_ptr<Transport> load_ucx_transport(Runtime& runtime, const NetworkPlan& plan) {
  require_room_for_ucx(0);
  // glibc would reserve 64 MiB for the mallocs of each of the two threads, and leave UCX no
  // buffers.
  if (find_shortage(0, uint64_t{256} << 20) != Shortage::kNone) mallopt(M_ARENA_MAX, 1);
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&load_ucx_transport), &own);
  const auto path = std::filesystem::path(own.dli_fname).replace_filename("libsluice-ucx.so");
  void* library = [&] {
    const HandlersKept kept;
    return dlopen(path.c_str(), RTLD_NOW);
  }();
  void* entry = library ? dlsym(library, "sluice_open_ucx_transport") : nullptr;
  if (!entry) fail(Cause::kSystem, "loading UCX failed: ", dlerror());
  return (*static_cast<decltype(&sluice_open_ucx_transport)>(entry))(runtime, plan);
}

}  // namespace sluice
