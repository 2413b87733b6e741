// Intel's Level Zero. Sluice cannot know the program's contexts, so it makes one of its own for
// each driver. Intel's driver answers for an allocation in any of its contexts.
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "opal/device/gpu.h"

namespace sluice::device {
namespace {

class LevelZero final : public Gpu {
 public:
  explicit LevelZero(void* library) : library_(library) {}

  const char* vendor() const override { return "Level Zero"; }

  MemoryKind kind_of(const void* address) override {
    const auto allocation = find(address);
    return allocation ? allocation->kind : MemoryKind::kHost;
  }

 private:
  enum Structure : int { kContext = 0xd, kQueue = 0xe, kProperties = 0x17 };
  enum MemoryType : int { kOnDevice = 2, kShared = 3 };
  static constexpr int kSynchronous = 1;
  static constexpr int kInvalidArgument = 0x78000004;

  // ze_context_desc_t, ze_command_queue_desc_t, ze_memory_allocation_properties_t, ze_copy_region_t
  struct ContextDescription {
    Structure structure = kContext;
    const void* next = nullptr;
    uint32_t flags = 0;
  };
  struct QueueDescription {
    Structure structure = kQueue;
    const void* next = nullptr;
    uint32_t ordinal = 0;
    uint32_t index = 0;
    uint32_t flags = 0;
    int mode = kSynchronous;
    int priority = 0;
  };
  struct Properties {
    Structure structure = kProperties;
    void* next = nullptr;
    int type = 0;
    uint64_t id = 0;
    uint64_t page_size = 0;
  };
  struct Region {
    uint32_t x, y, z, width, height, depth;
  };

  struct Driver {
    void* handle;
    void* context;
  };
  struct Allocation {
    MemoryKind kind;
    Driver driver;
    void* device;  // null for shared memory that belongs to none
  };

  // None until the program has called zeInit, which Sluice leaves to it.
  std::span<const Driver> drivers() {
    if (started_.load(std::memory_order_acquire)) return drivers_;
    const std::lock_guard guard(mutex_);
    if (started_) return drivers_;
    uint32_t count = 0;
    if (get_drivers_(&count, nullptr) != 0 || count == 0) return {};
    std::vector<void*> handles(count);
    if (get_drivers_(&count, handles.data()) != 0) return {};
    for (void* handle : handles) {
      const ContextDescription description;
      void* context = nullptr;
      if (make_context_(handle, &description, &context) == 0) drivers_.push_back({handle, context});
    }
    started_.store(true, std::memory_order_release);
    return drivers_;
  }

  std::optional<Allocation> find(const void* address) {
    for (const Driver driver : drivers()) {
      Properties found;
      void* device = nullptr;
      if (properties_(driver.context, address, &found, &device) != 0) continue;
      if (found.type == kOnDevice) return Allocation{MemoryKind::kDevice, driver, device};
      if (found.type == kShared) return Allocation{MemoryKind::kManaged, driver, device};
    }
    return {};
  }

  // A command list takes one thread at a time. These run each command before they return.
  int copy(const Copy& copy) override {
    auto allocation = find(copy.device);
    if (!allocation || copy.pitch > UINT32_MAX) return kInvalidArgument;
    auto& [kind, driver, device] = *allocation;
    if (uint32_t one = 1; !device) get_devices_(driver.handle, &one, &device);
    const std::lock_guard guard(mutex_);
    void*& list = lists_[device];
    if (!list) {
      const QueueDescription description;
      if (const int error = make_list_(driver.context, device, &description, &list)) return error;
    }
    if (copy.rows == 1)
      return copy_(list, copy.into(), copy.from(), copy.width, nullptr, 0, nullptr);
    const Region all{0, 0, 0, static_cast<uint32_t>(copy.width), static_cast<uint32_t>(copy.rows),
                     0};
    return copy_rows_(list, copy.into(), &all, copy.into_pitch(), 0, copy.from(), &all,
                      copy.from_pitch(), 0, nullptr, 0, nullptr);
  }

  void* library_;
  Function<uint32_t*, void**> get_drivers_{library_, "zeDriverGet"};
  Function<void*, uint32_t*, void**> get_devices_{library_, "zeDeviceGet"};
  Function<void*, const ContextDescription*, void**> make_context_{library_, "zeContextCreate"};
  Function<void*, const void*, Properties*, void**> properties_{library_,
                                                                "zeMemGetAllocProperties"};
  Function<void*, void*, const QueueDescription*, void**> make_list_{
      library_, "zeCommandListCreateImmediate"};
  Function<void*, void*, const void*, size_t, void*, uint32_t, void**> copy_{
      library_, "zeCommandListAppendMemoryCopy"};
  Function<void*, void*, const Region*, uint32_t, uint32_t, const void*, const Region*, uint32_t,
           uint32_t, void*, uint32_t, void**>
      copy_rows_{library_, "zeCommandListAppendMemoryCopyRegion"};

  std::mutex mutex_;
  std::atomic<bool> started_{false};
  std::vector<Driver> drivers_;
  std::map<void*, void*> lists_;  // by device
};

}  // namespace

std::unique_ptr<Gpu> make_level_zero(void* library) { return std::make_unique<LevelZero>(library); }

}  // namespace sluice::device
