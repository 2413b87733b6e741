#include "opal/device/loaded.h"

#include <link.h>

#include <array>
#include <string>
#include <vector>

#include "opal/base/mutex.h"

namespace sluice::device {
namespace {

using detail::LoadCount;

struct Vendor {
  std::string_view file;  // how the name of its library begins
  std::unique_ptr<Gpu> (*make)(void* library);
};
constexpr std::array kVendors{Vendor{"libcuda.so", make_cuda}, Vendor{"libamdhip64", make_rocm},
                              Vendor{"libze_loader", make_level_zero}};

// They are never freed: exit handlers may call MPI.
struct Found {
  void* library;
  std::unique_ptr<Gpu> gpu;
  const Found* next;
};
std::atomic<const Found*> found{nullptr};
Mutex adding;

LoadCount no_count = 0;
std::atomic<LoadCount> loads_when_searched{~LoadCount{0}};

LoadCount count_loads() {
  LoadCount loads = 0;
  const auto first = [](dl_phdr_info* library, size_t, void* into) {
    *static_cast<LoadCount*>(into) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(first, &loads);
  return loads;
}

// count_loads() takes a lock, and costs several accumulates. So this finds the word that it reads,
// in glibc's private state: the only one there with that value, between a free lock and a null
// pointer. If there is no such word, every operation pays for count_loads().
LoadCount* find_count(LoadCount loads) {
  auto* const words = static_cast<LoadCount*>(dlsym(RTLD_DEFAULT, "_rtld_global"));
  Dl_info library;
  void* symbol = nullptr;
  if (!words || !dladdr1(words, &library, &symbol, RTLD_DL_SYMENT) || !symbol) return &no_count;
  const size_t size = static_cast<const ElfW(Sym)*>(symbol)->st_size / sizeof(LoadCount);
  std::vector<LoadCount*> alike;
  for (size_t i = 1; i + 1 < size; ++i) {
    if (words[i - 1] == 0 && words[i] == loads && words[i + 1] == 0) alike.push_back(&words[i]);
  }
  return alike.size() == 1 && count_loads() == loads ? alike[0] : &no_count;
}

// By name, as other libraries export stubs of these functions that would load the real ones.
std::vector<std::pair<std::string, const Vendor*>> list_runtimes() {
  std::vector<std::pair<std::string, const Vendor*>> runtimes;
  const auto each = [](dl_phdr_info* library, size_t, void* into) {
    const std::string_view path = library->dlpi_name;
    for (const Vendor& vendor : kVendors) {
      if (path.substr(path.rfind('/') + 1).starts_with(vendor.file))
        static_cast<decltype(runtimes)*>(into)->emplace_back(path, &vendor);
    }
    return 0;
  };
  dl_iterate_phdr(each, &runtimes);
  return runtimes;
}

void add(void* library, std::unique_ptr<Gpu> gpu) {
  const Guard guard(adding);
  for (const Found* known = found; known; known = known->next) {
    if (known->library == library) return;
  }
  found = new Found{library, std::move(gpu), found};
}

// Threads may search at once. The count only grows, so a stale one costs no more than a search.
void search(LoadCount loads) {
  if (detail::watch.loads == &no_count) detail::watch.loads = find_count(loads);
  for (const auto& [path, vendor] : list_runtimes()) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD))
      add(library, vendor->make(library));
  }
  dlerror();  // so that the program does not find an error of Sluice's there
  if (!found) detail::watch.loads_when_none = loads;
  loads_when_searched = loads;
}

}  // namespace

constinit detail::Watch detail::watch{&no_count, ~LoadCount{0}};

bool any_loaded() {
  LoadCount* const count = detail::watch.loads;
  const LoadCount loads = count == &no_count ? count_loads() : std::atomic_ref(*count).load();
  if (loads != loads_when_searched) search(loads);
  return found != nullptr;
}

Memory memory_at(const void* address) {
  for (const Found* each = found; each; each = each->next) {
    const MemoryKind kind = each->gpu->kind_of(address);
    if (kind != MemoryKind::kHost) return {kind, each->gpu.get()};
  }
  return {};
}

}  // namespace sluice::device
