#include "opal/transport/ucx/log.h"

#include <poll.h>
#include <sys/socket.h>
#include <ucs/async/async_fwd.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <string_view>
#include <utility>

namespace sluice {
namespace {

using About = QuietUcx::About;

thread_local About quiet = About::kNothing;
thread_local std::array<char, 200> complaint{};
std::atomic<Shortage> shortage{Shortage::kNone};

bool is_about_connecting(std::string_view function) {
  return function == "ucs_socket_connect" || function == "uct_tcp_cm_conn_progress" ||
         function == "uct_tcp_cm_conn_start" || function == "uct_tcp_ep_handle_io_err";
}

bool is_about_accepting(const char* format, va_list arguments) {
  std::array<char, 32> start{};
  va_list copy;
  va_copy(copy, arguments);
  std::vsnprintf(start.data(), start.size(), format, copy);
  va_end(copy);
  return std::string_view(start.data()).starts_with("accept() failed");
}

// UCX closes a socket on which an accept has failed, but keeps its handler, and aborts if an event
// for that is still queued. It does not say which socket, but with no descriptor left, each that
// has a connection waiting is about to fail.
void stop_accepting() {
  const long limit = sysconf(_SC_OPEN_MAX);
  for (int descriptor = 0; descriptor < limit; ++descriptor) {
    int listens = 0;
    socklen_t bytes = sizeof listens;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &bytes);
    pollfd waiting{descriptor, POLLIN, 0};
    if (listens && poll(&waiting, 1, 0) > 0 && ucs_async_remove_handler(descriptor, 0) == UCS_OK)
      shutdown(descriptor, SHUT_RDWR);
  }
}

ucs_log_func_rc_t filter(const char* /*file*/, unsigned /*line*/, const char* function,
                         ucs_log_level_t level, const ucs_log_component_config_t* /*component*/,
                         const char* format, va_list arguments) {
  if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN) return UCS_LOG_FUNC_RC_CONTINUE;
  // On UCX's own thread: a peer began a connection that nothing waited for, and then finalized.
  if (std::string_view(function) == "uct_tcp_cm_handle_incoming_conn") return UCS_LOG_FUNC_RC_STOP;
  if (is_about_accepting(format, arguments) && find_shortage(1, 0) != Shortage::kNone)
    stop_accepting();
  if (shortage != Shortage::kNone) return UCS_LOG_FUNC_RC_STOP;
  constexpr uint64_t kLargestRequest = uint64_t{16} << 20;
  if (level == UCS_LOG_LEVEL_ERROR && quiet != About::kAnything)
    shortage = find_shortage(1, kLargestRequest);
  if (quiet == About::kFailedConnections && shortage == Shortage::kNone &&
      is_about_connecting(function)) {
    if (!complaint[0]) std::vsnprintf(complaint.data(), complaint.size(), format, arguments);
    return UCS_LOG_FUNC_RC_STOP;
  }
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

std::string take_connection_complaint() { return std::exchange(complaint, {}).data(); }

bool may_connect() {
  constexpr uint32_t kWithIncoming = 4;
  if (find_shortage(kWithIncoming, 0) == Shortage::kNone) return true;
  shortage = Shortage::kDescriptors;
  return false;
}

QuietUcx::QuietUcx(About about) : before_(std::exchange(quiet, about)) {}
QuietUcx::~QuietUcx() { quiet = before_; }

}  // namespace sluice
