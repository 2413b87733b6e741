// libfabric itself: loading it, and what differs between its releases.
//
// The process may hold an MPI's libfabric already, older or newer than the headers. A linked copy
// would tie each function to the build's symbol version, so the few functions are looked up
// instead. The library allocates its own structs, which only grow, and Sluice uses none of their
// new fields.
#pragma once

#include <rdma/fabric.h>
#include <sched.h>

#include <array>
#include <csignal>
#include <memory>
#include <string>

#include "opal/base/float_environment.h"
#include "opal/base/signals_blocked.h"

namespace sluice::ofi {

struct Library {
  // Loads it on first use, or fails.
  static const Library& get();

  // Such as "1.17".
  std::string release() const;
  // The version of the API to ask for.
  uint32_t api() const;

  decltype(&fi_version) version;
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
  decltype(&fi_open) open;  // null before 1.13
};

// Takes libfabric's error codes with either sign.
std::string error_text(ssize_t code);
// Fails unless `status` is zero.
void check(ssize_t status, const char* doing);

// Keeps a domain that is opened after this from patching libc's memory functions.
void forbid_memory_hooks();

// The libraries under libfabric install signal handlers as they load, and may bind the thread to a
// CPU or start threads as they open a device. None of that is to reach the program.
class ProgramStateKept {
 public:
  ProgramStateKept();
  ProgramStateKept(const ProgramStateKept&) = delete;
  ~ProgramStateKept();

 private:
  static constexpr std::array kSignals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM};

  const DefaultFloatEnvironment environment_;
  const SignalsBlocked blocked_;
  std::array<struct sigaction, kSignals.size()> actions_{};
  std::array<cpu_set_t, 8> cpus_{};  // Linux has at most 8,192
};

struct Closer {
  void operator()(fi_info* info) const { Library::get().freeinfo(info); }
  template <class T>
  void operator()(T* object) const {
    const DefaultFloatEnvironment environment;
    fi_close(&object->fid);
  }
};

template <class T>
using Handle = std::unique_ptr<T, Closer>;

}  // namespace sluice::ofi
