// Keeps the program's signals away from the threads that Sluice starts.
#pragma once

#include <csignal>

namespace sluice {

// A new thread inherits its maker's mask. The signals of its own faults stay open: the kernel would
// answer a blocked one by killing the process, and not by calling the program's handler.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
      sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace sluice
