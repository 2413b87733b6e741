// What differs between UCX releases.
#pragma once

#include <ucp/api/ucp.h>

#include <string>

namespace sluice {

// ucp_config_modify's name for a transport's setting. It has the transport's prefix since UCX 1.17.
inline std::string ucx_setting_name(const char* transport, const char* setting) {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  ucp_get_version(&major, &minor, &release);
  const bool prefixed = major > 1 || minor >= 17;
  return prefixed ? std::string(transport) + "_" + setting : setting;
}

}  // namespace sluice
