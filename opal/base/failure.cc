#include "opal/base/failure.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <new>

#include "opal/base/limits.h"

namespace sluice {
namespace {

struct Character {
  unsigned code;
  size_t bytes;
};

// A byte that starts no valid UTF-8 sequence reads as U+FFFD.
Character first_character(std::string_view raw) {
  constexpr Character kInvalid{0xfffd, 1};
  constexpr std::array<unsigned, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(raw[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t bytes = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || raw.size() < bytes) return kInvalid;
  unsigned code = lead & (0x7fU >> bytes);
  for (const char next : raw.substr(1, bytes - 1)) {
    if ((next & 0xc0) != 0x80) return kInvalid;
    code = code << 6 | (next & 0x3f);
  }
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code < kLeast[bytes] || code > 0x10ffff || surrogate ? kInvalid : Character{code, bytes};
}

}  // namespace

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
    return {Cause::kMemory, system_error_text()};
  } catch (const std::exception& error) {
    return {Cause::kSystem, error.what()};
  }
}

std::string quote(std::string_view raw) {
  std::string out = "\"";
  while (!raw.empty()) {
    const auto [code, bytes] = first_character(raw);
    if (code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0xfffd) {
      std::array<char, 12> escape{};
      std::snprintf(escape.data(), escape.size(), "\\u%04x", code);
      out += escape.data();
    } else {
      if (code == '"' || code == '\\') out += '\\';
      out += raw.substr(0, bytes);
    }
    raw.remove_prefix(bytes);
  }
  return out + '"';
}

}  // namespace sluice
