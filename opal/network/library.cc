#include "opal/network/library.h"

#include <dlfcn.h>
#include <malloc.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "opal/base/float_environment.h"
#include "opal/transport/ucx/room.h"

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

std::filesystem::path path_of(Network network) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&path_of), &own);
  return std::filesystem::path(own.dli_fname)
      .replace_filename(text("libsluice-", name_of(network), ".so"));
}

}  // namespace

bool NetworkLibrary::is_built(Network network) {
  std::error_code unreadable;
  return std::filesystem::exists(path_of(network), unreadable);
}

template <class Function>
Function* NetworkLibrary::entry(const std::string& name) const {
  void* found = dlsym(handle_, name.c_str());
  if (!found) fail(Cause::kSystem, "loading ", library_of(network_), " failed: ", dlerror());
  return *static_cast<Function* const*>(found);
}

NetworkLibrary::NetworkLibrary(Network network) : network_(network) {
  if (network == Network::kUcx) require_room_for_ucx(0);
  // glibc would reserve 64 MiB for the mallocs of each new thread, and leave no room for buffers.
  if (find_shortage(0, uint64_t{256} << 20) != Shortage::kNone) mallopt(M_ARENA_MAX, 1);
  const HandlersKept kept;
  const DefaultFloatEnvironment environment;
  // Binding all of UCX at once takes milliseconds. One that lacks a function is refused below.
  handle_ = dlopen(path_of(network).c_str(), RTLD_LAZY);
  if (!handle_) fail(Cause::kSystem, "loading ", library_of(network), " failed: ", dlerror());
  if (network == Network::kUcx) entry<void()>("sluice_require_fit_ucx")();
}

std::vector<std::string> NetworkLibrary::devices(const NetworkPlan& plan) const {
  using Devices = std::vector<std::string>;
  const DefaultFloatEnvironment environment;
  if (network_ == Network::kOfi) return entry<Devices()>("sluice_list_ofi_devices")();
  return entry<Devices(const NetworkPlan&)>("sluice_list_ucx_devices")(plan);
}

std::unique_ptr<Transport> NetworkLibrary::open(Runtime& runtime, const NetworkPlan& plan) const {
  const DefaultFloatEnvironment environment;
  return entry<std::unique_ptr<Transport>(Runtime&, const NetworkPlan&)>(
      text("sluice_open_", name_of(network_), "_transport"))(runtime, plan);
}

}  // namespace sluice
