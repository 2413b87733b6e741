// A GPU vendor's runtime that the process has loaded: what it says of an address, and its copies.
// Sluice links none of them and uses none of their headers, so each vendor's file declares the few
// types and constants of the ABI that it calls.
#pragma once

#include <dlfcn.h>

#include <memory>

#include "opal/base/values.h"
#include "opal/memory/layout.h"

namespace sluice::device {

// Host memory that a runtime has pinned is kHost.
enum class MemoryKind : uint8_t { kHost, kDevice, kManaged };

// Any application thread may call anything.
class Gpu {
 public:
  virtual ~Gpu() = default;

  virtual const char* vendor() const = 0;
  // kHost for an address that this runtime does not know.
  virtual MemoryKind kind_of(const void* address) = 0;

  // These copy between a run of its memory and packed host memory. The copy is complete on return.
  void read(const std::byte* base, Run run, std::byte* packed);
  void write(std::byte* base, Run run, const std::byte* packed);

 protected:
  // `rows` blocks of `width` bytes, which are `pitch` apart on the GPU and packed on the host.
  struct Copy {
    bool to_device;
    std::byte* device;
    std::byte* host;
    size_t width;
    size_t rows;
    size_t pitch;

    void* into() const { return to_device ? device : host; }
    const void* from() const { return to_device ? host : device; }
    size_t into_pitch() const { return to_device ? pitch : width; }
    size_t from_pitch() const { return to_device ? width : pitch; }
  };

  // Returns zero or an error code. A copy of several rows that fails is made again row by row.
  virtual int copy(const Copy& copy) = 0;

 private:
  void copy_run(bool to_device, std::byte* base, Run run, std::byte* packed);
};

// A function of a runtime's library. All of them return an error code, or zero.
template <class... Arguments>
class Function {
 public:
  Function(void* library, const char* name)
      : address_(reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))) {}

  explicit operator bool() const { return address_ != nullptr; }
  // -1 if the library lacks it.
  int operator()(Arguments... arguments) const { return address_ ? address_(arguments...) : -1; }

 private:
  int (*address_)(Arguments...);
};

std::unique_ptr<Gpu> make_cuda(void* library);
std::unique_ptr<Gpu> make_rocm(void* library);
std::unique_ptr<Gpu> make_level_zero(void* library);

}  // namespace sluice::device
