// AMD's HIP runtime, of ROCm 4 and later.
#include "opal/device/gpu.h"

namespace sluice::device {
namespace {

class Rocm final : public Gpu {
 public:
  explicit Rocm(void* library) : library_(library) {}

  const char* vendor() const override { return "ROCm"; }

  // ROCm 6 renumbered the types. 1 was device memory and is now pinned host memory, which alone has
  // a host pointer. In both, 0 is the host's and all above 1 are the GPU's.
  MemoryKind kind_of(const void* address) override {
    Attributes found{};
    if (cleared(attributes_(&found, address)) != 0) return MemoryKind::kHost;
    if (found.managed != 0) return MemoryKind::kManaged;
    const bool on_gpu = found.type > 1 || (found.type == 1 && !found.host_pointer);
    return on_gpu ? MemoryKind::kDevice : MemoryKind::kHost;
  }

 private:
  enum Direction : int { kHostToDevice = 1, kDeviceToHost = 2 };

  // hipPointerAttribute_t
  struct Attributes {
    int type;
    int device;
    void* device_pointer;
    void* host_pointer;
    int managed;
    unsigned flags;
  };

  // The program must not find an error of Sluice's in hipGetLastError().
  int cleared(int error) const {
    if (error != 0) last_error_();
    return error;
  }

  int copy(const Copy& copy) override {
    const Direction direction = copy.to_device ? kHostToDevice : kDeviceToHost;
    return cleared(copy.rows == 1
                       ? copy_(copy.into(), copy.from(), copy.width, direction)
                       : copy_rows_(copy.into(), copy.into_pitch(), copy.from(), copy.from_pitch(),
                                    copy.width, copy.rows, direction));
  }

  void* library_;
  Function<Attributes*, const void*> attributes_{library_, "hipPointerGetAttributes"};
  Function<> last_error_{library_, "hipGetLastError"};
  Function<void*, const void*, size_t, Direction> copy_{library_, "hipMemcpy"};
  Function<void*, size_t, const void*, size_t, size_t, size_t, Direction> copy_rows_{library_,
                                                                                     "hipMemcpy2D"};
};

}  // namespace

std::unique_ptr<Gpu> make_rocm(void* library) { return std::make_unique<Rocm>(library); }

}  // namespace sluice::device
