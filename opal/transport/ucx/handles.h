// Owners of UCX's handles.
#pragma once

#include <ucp/api/ucp.h>

#include <cstdio>
#include <cstdlib>

#include "opal/base/failure.h"
#include "opal/base/float_environment.h"
#include "opal/transport/transport.h"

namespace sluice {

inline void check_ucx(ucs_status_t status, const char* doing) {
  if (status != UCS_OK) fail(Cause::kSystem, doing, " failed: ", ucs_status_string(status));
}

// Some things UCX tells only in print. `print` takes a FILE*.
template <class Print>
std::string printed_by(Print print) {
  char* printed = nullptr;
  size_t length = 0;
  FILE* stream = open_memstream(&printed, &length);
  if (!stream) throw std::bad_alloc();
  print(stream);
  std::fclose(stream);
  const std::unique_ptr<char, decltype(&std::free)> owner(printed, std::free);
  return {printed, length};
}

template <auto kRelease>
struct UcxReleaser {
  template <class T>
  void operator()(T* handle) const {
    const DefaultFloatEnvironment environment;
    kRelease(handle);
  }
};

template <class T, auto kRelease>
using UcxHandle = std::unique_ptr<T, UcxReleaser<kRelease>>;

class UcxRegistration final : public Registration {
 public:
  UcxRegistration(ucp_context_h context, std::span<std::byte> memory)
      : handle_(nullptr, {context}) {
    const DefaultFloatEnvironment environment;
    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                        UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
    params.address = memory.data();
    params.length = memory.size();
    params.memory_type = UCS_MEMORY_TYPE_HOST;
    ucp_mem_h handle = nullptr;
    check_ucx(ucp_mem_map(context, &params, &handle), "registering memory");
    handle_.reset(handle);
    void* packed = nullptr;
    check_ucx(ucp_rkey_pack(context, handle, &packed, &key_bytes_), "packing a remote key");
    key_.reset(packed);
  }

  Bytes key() const override { return {static_cast<const std::byte*>(key_.get()), key_bytes_}; }
  ucp_mem_h handle() const { return handle_.get(); }

 private:
  struct Unmapper {
    ucp_context_h context;
    void operator()(ucp_mem_h handle) const {
      const DefaultFloatEnvironment environment;
      ucp_mem_unmap(context, handle);
    }
  };

  std::unique_ptr<ucp_mem, Unmapper> handle_;
  UcxHandle<void, ucp_rkey_buffer_release> key_;
  size_t key_bytes_ = 0;
};

}  // namespace sluice
