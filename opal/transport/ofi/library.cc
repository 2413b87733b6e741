#include "opal/transport/ofi/library.h"

#include <dlfcn.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext.h>

#include <algorithm>
#include <cstdlib>

#include "opal/base/failure.h"
#include "opal/base/limits.h"

namespace sluice::ofi {
namespace {

Library load_library() {
  const ProgramStateKept kept;
  // A library that is loaded under this name is taken before any folder is searched.
  void* handle = dlopen("libfabric.so.1", RTLD_NOW);
  if (!handle) fail(Cause::kSystem, "loading libfabric failed: ", dlerror());
  const auto find = [=]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    return function != nullptr;
  };
  Library library{};
  find(library.open, "fi_open");
  if (!(find(library.version, "fi_version") && find(library.getinfo, "fi_getinfo") &&
        find(library.dupinfo, "fi_dupinfo") && find(library.freeinfo, "fi_freeinfo") &&
        find(library.fabric, "fi_fabric") && find(library.strerror, "fi_strerror"))) {
    fail(Cause::kSystem, "loading libfabric failed: ", dlerror());
  }
  return library;
}

// A cache keeps only the registrations that its monitor agrees to watch, and this one watches none.
fid_mem_monitor& refusing_monitor() {
  using Monitor = fid_mem_monitor;
  static fi_ops_mem_monitor operations{
      .size = sizeof operations,
      .start = [](Monitor* /*self*/) { return 0; },
      .stop = [](Monitor* /*self*/) {},
      .subscribe = [](Monitor* /*self*/, const void* /*start*/,
                      size_t /*bytes*/) { return -FI_ENOSYS; },
      .unsubscribe = [](Monitor* /*self*/, const void* /*start*/, size_t /*bytes*/) {},
      .valid = [](Monitor* /*self*/, const void* /*start*/, size_t /*bytes*/) { return false; },
  };
  static Monitor monitor{{FI_CLASS_MEM_MONITOR, nullptr, nullptr}, &operations, nullptr};
  return monitor;
}

}  // namespace

const Library& Library::get() {
  static const Library library = load_library();
  return library;
}

std::string Library::release() const { return text(FI_MAJOR(version()), ".", FI_MINOR(version())); }

// From 1.18 on, efa uses its device's RDMA. With 1.20, a struct that the caller allocates grows.
uint32_t Library::api() const { return std::min<uint32_t>(version(), FI_VERSION(1, 18)); }

std::string error_text(ssize_t code) {
  return Library::get().strerror(static_cast<int>(std::abs(code)));
}

void check(ssize_t status, const char* doing) {
  if (status == 0) return;
  const Shortage shortage = find_shortage(8, uint64_t{32} << 20);
  fail(Cause::kSystem, doing, " failed: ", error_text(status),
       shortage == Shortage::kNone ? "" : "; the process is " + describe(shortage));
}

// A domain on RDMA hardware has a registration cache, and starts the process's one memory monitor
// for it. The default monitor patches munmap and its relatives, which would silence the MPI's or
// UCX's own patches. So Sluice puts a monitor in its place under which nothing is cached.
// libfabric refuses that if the MPI has a monitor at work, which then serves Sluice's domain too.
void forbid_memory_hooks() {
  const char* named = std::getenv("FI_MR_CACHE_MONITOR");
  const std::string_view chosen = named ? named : "";
  if (chosen == "userfaultfd" || chosen == "kdreg2") return;  // these patch nothing

  const Library& library = Library::get();
  if (!library.open) {
    fail(Cause::kSystem, "libfabric ", library.release(),
         " would patch the process's memory functions; use 1.13 or later, or set "
         "FI_MR_CACHE_MONITOR=userfaultfd");
  }
  fid* cache = nullptr;
  check(library.open(library.api(), "mr_cache", nullptr, 0, 0, &cache, nullptr),
        "opening libfabric's registration cache");
  const int status = fi_import_fid(cache, &refusing_monitor().fid, 0);
  fi_close(cache);
  if (status != -FI_EBUSY) check(status, "replacing libfabric's memory monitor");
}

ProgramStateKept::ProgramStateKept() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], nullptr, &actions_[i]);
  sched_getaffinity(0, sizeof cpus_, cpus_.data());
}

ProgramStateKept::~ProgramStateKept() {
  for (size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &actions_[i], nullptr);
  sched_setaffinity(0, sizeof cpus_, cpus_.data());
}

}  // namespace sluice::ofi
