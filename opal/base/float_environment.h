// A program may trap floating-point exceptions, and may read their flags. Network libraries divide
// by zero and compare infinities as they pick protocols, which must do neither to it.
#pragma once

#include <cfenv>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace sluice {

// While it lasts, this thread has no traps and rounds to nearest, as do the threads that it starts.
// Afterwards the program's modes and flags are as before. It is cheap enough for every poll.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    if (already_default()) return;
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() {
    if (already_default()) {
      restore_flags();
    } else {
      std::fesetenv(&programs_);
    }
  }

 private:
#ifdef __x86_64__
  // There, saving the whole environment takes some hundred cycles, and reading MXCSR a few.
  bool already_default() const {
    return (csr_ & (_MM_MASK_MASK | _MM_ROUND_MASK)) == _MM_MASK_MASK;
  }
  void restore_flags() const {
    if (_mm_getcsr() != csr_) _mm_setcsr(csr_);
  }

  const unsigned csr_ = _mm_getcsr();
#else
  static bool already_default() { return false; }
  static void restore_flags() {}
#endif
  std::fenv_t programs_;
};

}  // namespace sluice
