// NVIDIA's driver API, which every use of CUDA loads.
#include "opal/device/gpu.h"

namespace sluice::device {
namespace {

class Cuda final : public Gpu {
 public:
  explicit Cuda(void* library) : library_(library) {}

  const char* vendor() const override { return "CUDA"; }

  MemoryKind kind_of(const void* address) override {
    unsigned type = 0;
    if (attribute_(&type, kMemoryType, address) != 0 || type == 0) return MemoryKind::kHost;
    unsigned managed = 0;
    attribute_(&managed, kIsManaged, address);
    if (managed != 0 || type == kUnified) return MemoryKind::kManaged;
    return type == kOnHost ? MemoryKind::kHost : MemoryKind::kDevice;
  }

 private:
  enum Attribute : int { kContext = 1, kMemoryType = 2, kIsManaged = 8, kDeviceOrdinal = 9 };
  enum MemoryType : unsigned { kOnHost = 1, kOnDevice = 2, kUnified = 4 };
  static constexpr int kInvalidContext = 201;

  // CUDA_MEMCPY2D
  struct Rows {
    struct Side {
      size_t x;
      size_t y;
      MemoryType type;
      const void* host;
      const void* device;
      void* array;
      size_t pitch;
    };
    Side from;
    Side into;
    size_t width;
    size_t height;
  };

  // The calling thread may have no context. Memory from a pool has none of its own either, and then
  // its device's primary one serves.
  int copy(const Copy& copy) override {
    const int error = copy_in_context(copy);
    if (error != kInvalidContext) return error;
    void* context = nullptr;
    int ordinal = 0;
    attribute_(static_cast<void*>(&context), kContext, copy.device);
    const bool primary = !context && attribute_(&ordinal, kDeviceOrdinal, copy.device) == 0 &&
                         retain_primary_(&context, ordinal) == 0;
    if (!context || push_context_(context) != 0) return error;
    const int outcome = copy_in_context(copy);
    pop_context_(&context);
    if (primary) release_primary_(ordinal);
    return outcome;
  }

  // A copy from pageable memory returns once the driver has the bytes, before the GPU has them.
  int copy_in_context(const Copy& copy) const {
    const int error = start_copy(copy);
    return error == 0 && copy.to_device && synchronize_ ? synchronize_(nullptr) : error;
  }

  int start_copy(const Copy& copy) const {
    if (copy.rows == 1)
      return (copy.to_device ? to_device_ : to_host_)(copy.into(), copy.from(), copy.width);
    const Rows::Side host{0, 0, kOnHost, copy.host, nullptr, nullptr, copy.width};
    const Rows::Side device{0, 0, kOnDevice, nullptr, copy.device, nullptr, copy.pitch};
    const Rows rows{copy.to_device ? host : device, copy.to_device ? device : host, copy.width,
                    copy.rows};
    return copy_rows_(&rows);
  }

  void* library_;
  Function<void*, Attribute, const void*> attribute_{library_, "cuPointerGetAttribute"};
  Function<void*, const void*, size_t> to_device_{library_, "cuMemcpyHtoD_v2"};
  Function<void*, const void*, size_t> to_host_{library_, "cuMemcpyDtoH_v2"};
  Function<const Rows*> copy_rows_{library_, "cuMemcpy2D_v2"};
  Function<void*> synchronize_{library_, "cuStreamSynchronize"};
  Function<void*> push_context_{library_, "cuCtxPushCurrent_v2"};
  Function<void**> pop_context_{library_, "cuCtxPopCurrent_v2"};
  Function<void**, int> retain_primary_{library_, "cuDevicePrimaryCtxRetain"};
  Function<int> release_primary_{library_, "cuDevicePrimaryCtxRelease_v2"};
};

}  // namespace

std::unique_ptr<Gpu> make_cuda(void* library) { return std::make_unique<Cuda>(library); }

}  // namespace sluice::device
