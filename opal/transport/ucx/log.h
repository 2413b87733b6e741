// Keeps UCX from printing what Sluice handles, or explains better.
#pragma once

#include <string>

#include "opal/base/limits.h"

namespace sluice {

// Once is enough for a process.
void filter_ucx_log();
// What the process had run out of when UCX first failed at something. UCX tells only its log of a
// connection that it cannot accept, or of a buffer that it lacks, and then tries again without end.
Shortage ucx_shortage();
// Whether the process has what a connection takes. If not, that counts as such a failure.
bool may_connect();

// The first such complaint that this thread has kept back since it last asked, or empty.
std::string take_connection_complaint();

// While it lasts, UCX prints no such complaint from this thread.
class QuietUcx {
 public:
  enum class About : uint8_t {
    kNothing,
    kUnusedSettings,  // those that Sluice makes for transports which this host lacks
    // A peer that has ended refuses a handshake which nothing waits for, so this happens in healthy
    // jobs too. If the peer is needed, its endpoint's failure quotes the complaint.
    kFailedConnections,
    kAnything,
  };

  explicit QuietUcx(About about = About::kAnything);
  QuietUcx(const QuietUcx&) = delete;
  ~QuietUcx();

 private:
  About before_;
};

}  // namespace sluice
