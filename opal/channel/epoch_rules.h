// What a front end's epochs mean at the owner of a window. Channels carry the flags that open and
// close epochs, and know no kind of epoch themselves.
#pragma once

#include <string>
#include "opal/wire/format.h"

namespace sluice {

class EpochRules {
 public:
  virtual ~EpochRules() = default;

  // These run under a worker's lock, and maybe inside a transport's callback.
  // Whether the origin's next batch, which has these open flags, may be applied. It is asked until
  // it may, and can be asked again after that.
  virtual bool grant(Rank origin, wire::Flags flags) = 0;
  virtual void close(Rank origin, wire::Flags flags) = 0;
  // Whether the origin has been granted something that others may wait for.
  virtual bool holds_grant(Rank origin) const = 0;
  virtual void receive_notice(const wire::Header& notice) = 0;

  // Runs under the lock of the window's Signals, after notices have been received or the rules
  // have asked for it.
  virtual void answer_notices() = 0;

  // These run under no worker's lock.
  // Whether other ranks may be waiting for this one, so that it must look out for a loss.
  virtual bool awaited() const = 0;
  // The end of the report of a wait for `peer` that has stalled.
  virtual std::string describe(Rank peer) const = 0;
};

}  // namespace sluice
