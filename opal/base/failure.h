// The one exception type. A front end turns it into an error class and a message.
#pragma once

#include <cstdint>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "opal/base/causes.h"

namespace sluice {

enum class Cause : uint8_t {
#define SLUICE_ENUMERATOR(enumerator, code) enumerator,
  SLUICE_CAUSES(SLUICE_ENUMERATOR)
#undef SLUICE_ENUMERATOR
};

class Failure : public std::runtime_error {
 public:
  Failure(Cause cause, const std::string& text) : std::runtime_error(text), cause_(cause) {}
  Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());  // the application's locale may group digits
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Cause cause, Parts... parts) {
  throw Failure(cause, text(parts...));
}

// What the exception being handled amounts to.
Failure current_failure();

// A JSON string of a user's text, which is also safe to print on a terminal.
std::string quote(std::string_view raw);

}  // namespace sluice
