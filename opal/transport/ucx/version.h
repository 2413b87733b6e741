// What differs between UCX releases.
#pragma once

#include <ucp/api/ucp.h>

#include <array>
#include <set>
#include <sstream>
#include <string>

#include "opal/transport/ucx/handles.h"

namespace sluice {

using UcxRelease = std::pair<unsigned, unsigned>;

// Of the library that the process has loaded.
inline UcxRelease ucx_release() {
  UcxRelease loaded;
  unsigned patch = 0;
  ucp_get_version(&loaded.first, &loaded.second, &patch);
  return loaded;
}

// Whether it was built with --enable-mt.
inline bool ucx_is_multi_threaded() {
  ucp_lib_attr_t library{};
  library.field_mask = UCP_LIB_ATTR_FIELD_MAX_THREAD_LEVEL;
  return ucp_lib_query(&library) == UCS_OK && library.max_thread_level == UCS_THREAD_MODE_MULTI;
}

inline bool ucx_since_1_17() { return ucx_release() >= UcxRelease{1, 17}; }

// ucp_config_modify's name for a transport's setting.
inline std::string ucx_setting_name(const char* transport, const char* setting) {
  return ucx_since_1_17() ? std::string(transport) + "_" + setting : setting;
}

// Whether the registration cache keeps a note of each munmap until the next registration.
inline bool ucx_queues_unmappings() { return ucx_since_1_17(); }

// Names like "rc_verbs/mlx5_0:1". Before 1.14, UCX only prints them, in lines like
// "lane[0]:  1:rc_verbs/mlx5_0:1.0 md[1] -> md[1]/ib/sysdev[255] rma_bw#0 am".
inline std::set<std::string> transports_of(ucp_ep_h endpoint) {
  std::set<std::string> names;
#if UCP_API_VERSION >= UCP_VERSION(1, 14)
  std::array<ucp_transport_entry_t, 64> entries{};
  ucp_ep_attr_t attributes{};
  attributes.field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS;
  attributes.transports = {entries.data(), entries.size(), sizeof entries[0]};
  check_ucx(ucp_ep_query(endpoint, &attributes), "asking for an endpoint's transports");
  for (const auto& entry : std::span(entries).first(attributes.transports.num_entries)) {
    names.insert(std::string(entry.transport_name) + "/" + entry.device_name);
  }
#else
  std::istringstream lines(printed_by([=](FILE* stream) { ucp_ep_print_info(endpoint, stream); }));
  for (std::string line; std::getline(lines, line);) {
    const size_t label = line.find("lane[");
    if (label == std::string::npos) continue;
    std::string resource;
    std::istringstream(line.substr(line.find(':', label) + 1)) >> resource;
    const size_t start = resource.find(':') + 1;
    names.insert(resource.substr(start, resource.rfind('.') - start));
  }
#endif
  return names;
}

}  // namespace sluice
