// What differs between UCX releases.
#pragma once

#include <ucp/api/ucp.h>

#include <string>

namespace sluice {

inline bool ucx_since_1_17() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  ucp_get_version(&major, &minor, &release);
  return major > 1 || minor >= 17;
}

// ucp_config_modify's name for a transport's setting.
inline std::string ucx_setting_name(const char* transport, const char* setting) {
  return ucx_since_1_17() ? std::string(transport) + "_" + setting : setting;
}

// Whether the registration cache keeps a note of each munmap until the next registration.
inline bool ucx_queues_unmappings() { return ucx_since_1_17(); }

}  // namespace sluice
