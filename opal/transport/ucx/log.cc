#include "opal/transport/ucx/log.h"

#include <ucs/debug/log_def.h>

#include <atomic>
#include <mutex>
#include <string_view>
#include <utility>

namespace sluice {
namespace {

using About = QuietUcx::About;

thread_local About quiet = About::kNothing;
std::atomic<Shortage> shortage{Shortage::kNone};

ucs_log_func_rc_t filter(const char* /*file*/, unsigned /*line*/, const char* function,
                         ucs_log_level_t level, const ucs_log_component_config_t* /*component*/,
                         const char* /*format*/, va_list /*arguments*/) {
  if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
  if (shortage != Shortage::kNone) return UCS_LOG_FUNC_RC_STOP;
  constexpr uint64_t kLargestRequest = uint64_t{16} << 20;
  if (level == UCS_LOG_LEVEL_ERROR && quiet != About::kAnything)
    shortage = find_shortage(1, kLargestRequest);
  const bool unused = std::string_view(function) == "ucp_warn_unused_uct_config";
  return quiet == About::kAnything || (quiet == About::kUnusedSettings && unused)
             ? UCS_LOG_FUNC_RC_STOP
             : UCS_LOG_FUNC_RC_CONTINUE;
}

}  // namespace

// The handlers are a stack that others share, so ours stays; this library is never unloaded.
void filter_ucx_log() {
  static std::once_flag pushed;
  std::call_once(pushed, [] { ucs_log_push_handler(filter); });
}

Shortage ucx_shortage() { return shortage; }

bool may_connect() {
  constexpr uint32_t kWithIncoming = 4;
  if (find_shortage(kWithIncoming, 0) == Shortage::kNone) return true;
  shortage = Shortage::kDescriptors;
  return false;
}

QuietUcx::QuietUcx(About about) : before_(std::exchange(quiet, about)) {}
QuietUcx::~QuietUcx() { quiet = before_; }

}  // namespace sluice
