#include "opal/transport/ucx/memory_hooks.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <sys/mman.h>
#include <ucm/api/ucm.h>
#include <unistd.h>

#include <cstdint>
#include <mutex>
#include <utility>

namespace sluice {
namespace {

// UCM installs its hooks the first time that it is given settings, which libucs's constructor does.
// This comes first, with events off. Where UCX was loaded earlier, it changes nothing.
[[gnu::constructor]] void keep_ucm_from_patching() {
  const int enabled = std::exchange(ucm_global_opts.enable_events, 0);
  ucm_set_global_opts(&ucm_global_opts);
  ucm_global_opts.enable_events = enabled;
}

// The listeners run on any thread, even inside malloc, so they only touch these.
std::atomic<void*> trial_page{nullptr};
std::atomic<bool> heard_from_opal{false};
std::atomic<bool> heard_from_ucm{false};

void hear_opal(void* start, size_t bytes, void* /*unused*/, bool /*from_malloc*/) {
  if (start == trial_page) heard_from_opal = true;
  ucm_vm_munmap(start, bytes);
}

void hear_ucm(ucm_event_type_t /*type*/, ucm_event_t* event, void* /*unused*/) {
  if (event->vm_unmapped.address == trial_page) heard_from_ucm = true;
}

// OPAL refuses while it has no hooks. Otherwise it keeps the listener until it ends, and keeps only
// one if asked again. pml/ucx may pass the same news on, but stops if it loses the selection.
void listen_to_opal() {
  using Register = int(decltype(&hear_opal), void*);
  if (void* found = dlsym(RTLD_DEFAULT, "opal_mem_hooks_register_release"))
    reinterpret_cast<Register*>(found)(hear_opal, nullptr);
}

void unmap_trial_page() {
  heard_from_opal = heard_from_ucm = false;
  const int events = UCM_EVENT_VM_UNMAPPED | UCM_EVENT_FLAG_NO_INSTALL;
  if (ucm_set_event_handler(events, 0, hear_ucm, nullptr) != UCS_OK) return;
  const size_t bytes = sysconf(_SC_PAGESIZE);
  trial_page = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (trial_page != MAP_FAILED) munmap(trial_page, bytes);
  ucm_unset_event_handler(UCM_EVENT_VM_UNMAPPED, hear_ucm, nullptr);
}

// The name alone may lead to a stub of the program's, or to a sanitizer.
const void* find_munmap() { return dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "munmap"); }

}  // namespace

MemoryHooks::MemoryHooks() : munmap_(find_munmap()) {
  static std::mutex one_trial;
  const std::lock_guard guard(one_trial);
  std::memcpy(code_.data(), munmap_, code_.size());
  listen_to_opal();
  unmap_trial_page();
  hears_ = heard_from_ucm;
  // Either keeps the next cache from making UCM install its hooks.
  if (heard_from_opal) ucm_set_external_event(UCM_EVENT_VM_UNMAPPED);
  if (!hears_) ucm_global_opts.enable_events = 0;
}

void MemoryHooks::stop_vouching() {
  if (heard_from_opal) ucm_unset_external_event(UCM_EVENT_VM_UNMAPPED);
}

// UCX's own buffers pass through the cache too, so it must not keep what it has.
void MemoryHooks::note_silenced() {
  constexpr size_t kAllAddresses = size_t{1} << (sizeof(size_t) == 8 ? 56 : 31);
  if (silenced_.load(std::memory_order_acquire)) return;
  ucm_vm_munmap(nullptr, kAllAddresses);
  silenced_.store(true, std::memory_order_release);
}

}  // namespace sluice
