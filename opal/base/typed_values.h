// Values as people type them: in any case, with spaces or quotes around.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

enum class Unit : uint8_t { kNone, kBytes, kMicroseconds, kSeconds };

std::string_view trimmed(std::string_view typed);
std::string plain_word(std::string_view typed);
std::optional<bool> parse_flag(std::string_view typed);

struct Quantity {
  std::optional<int64_t> value;
  const char* fault = nullptr;  // if it is a number that cannot be read for certain: why
};

// Decimal or hexadecimal, and with any suffix that suits the unit.
Quantity parse_quantity(std::string_view typed, Unit unit);
inline std::optional<int64_t> parse_size(std::string_view typed) {
  return parse_quantity(typed, Unit::kBytes).value;
}

}  // namespace sluice
