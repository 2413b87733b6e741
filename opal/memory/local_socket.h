// A datagram socket between the processes of a host. Unlike /proc, it also works between user or
// PID namespaces, and for a process that is not dumpable. Its name is abstract, and so no file.
#pragma once

#include <optional>

#include "opal/memory/mapping.h"

namespace sluice {

// No call blocks. Anybody on the host can send to it, so a datagram proves nothing.
class LocalSocket {
 public:
  // Where the system refuses the socket, its address is zero, and errno says why.
  LocalSocket();

  uint64_t address() const { return address_; }
  int descriptor() const { return socket_.number(); }

  // Sends a datagram, with the file if that is open. Returns zero, or else errno: EAGAIN if the
  // receiver has many unread, and ECONNREFUSED if it is gone.
  int send(uint64_t address, const Descriptor& file = Descriptor()) const;
  // The next datagram's file, which is not open if it had none.
  std::optional<Descriptor> receive() const;

 private:
  Descriptor socket_;
  uint64_t address_ = 0;
};

}  // namespace sluice
