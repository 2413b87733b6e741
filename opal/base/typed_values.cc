#include "opal/base/typed_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <utility>

namespace sluice {
namespace {

std::optional<double> bytes_in(const std::string& suffix) {
  if (suffix == "b") return 1;
  double bytes = 1;
  for (const std::string letter : {"k", "m", "g", "t"}) {
    bytes *= 1024;
    if (suffix == letter || suffix == letter + "b" || suffix == letter + "ib") return bytes;
  }
  return {};
}

std::optional<double> microseconds_in(const std::string& suffix) {
  using Row = std::pair<const char*, double>;
  for (const auto& [name, length] : {Row{"ns", 1e-3},
                                     {"us", 1},
                                     {"µs", 1},
                                     {"μs", 1},
                                     {"usec", 1},
                                     {"ms", 1e3},
                                     {"msec", 1e3},
                                     {"s", 1e6},
                                     {"sec", 1e6},
                                     {"seconds", 1e6},
                                     {"min", 6e7},
                                     {"minutes", 6e7},
                                     {"h", 36e8}}) {
    if (suffix == name) return length;
  }
  return {};
}

// What a suffix multiplies by. As in Open MPI's own parameters, any number takes k for 1024. A time
// takes no M or G, as its m could also mean milliseconds or minutes.
std::optional<double> scale_of(const std::string& suffix, Unit unit) {
  if (unit == Unit::kNone || unit == Unit::kBytes || suffix.starts_with('k'))
    return bytes_in(suffix);
  const auto microseconds = microseconds_in(suffix);
  return microseconds && unit == Unit::kSeconds ? *microseconds / 1e6 : microseconds;
}

Quantity scaled(double number, const std::string& suffix, Unit unit) {
  if (!suffix.empty()) {
    constexpr std::array kSuffixes{"a count takes k, M or G", "a size takes k, M or G",
                                   "a time takes us, ms, s, min or h",
                                   "a time takes us, ms, s, min or h"};
    const auto scale = scale_of(suffix, unit);
    if (!scale) return {{}, kSuffixes[static_cast<size_t>(unit)]};
    number *= *scale;
    if (unit == Unit::kBytes && *scale > 1) number = std::floor(number);
  }
  if (!(std::abs(number) < 0x1p53)) return {};
  if (std::abs(number - std::round(number)) > 1e-6) {
    return {{},
            unit == Unit::kSeconds ? "it is no whole number of seconds" : "it is no whole number"};
  }
  return {std::llround(number)};
}

// Text copied from a web page has no-break spaces.
std::string_view without_blanks(std::string_view typed) {
  for (size_t before = 0; std::exchange(before, typed.size()) != typed.size();) {
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\u00a0"}) {
      if (typed.starts_with(blank)) typed.remove_prefix(blank.size());
      if (typed.ends_with(blank)) typed.remove_suffix(blank.size());
    }
  }
  return typed;
}

}  // namespace

std::string_view trimmed(std::string_view typed) {
  typed = without_blanks(typed);
  const bool quoted =
      typed.size() > 1 && typed.front() == typed.back() && (typed[0] == '"' || typed[0] == '\'');
  return quoted ? typed.substr(1, typed.size() - 2) : typed;
}

std::string plain_word(std::string_view typed) {
  // Open MPI hands on a parameter file's line with its comment.
  std::string word(trimmed(typed.substr(0, std::min(typed.find(" #"), typed.find("\t#")))));
  for (char& letter : word) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return word;
}

std::optional<bool> parse_flag(std::string_view typed) {
  const std::string word = plain_word(typed);
  for (const char* yes : {"true", "t", "1", "yes", "y", "on", "enabled"}) {
    if (word == yes) return true;
  }
  for (const char* no : {"false", "f", "0", "no", "n", "off", "disabled"}) {
    if (word == no) return false;
  }
  return {};
}

Quantity parse_quantity(std::string_view typed, Unit unit) {
  const std::string word = plain_word(typed);
  const bool hex = word.starts_with("0x");
  const char* const start = word.data() + (hex ? 2 : word.starts_with('+'));
  double number = 0;
  const auto [rest, error] =
      std::from_chars(start, word.data() + word.size(), number,
                      hex ? std::chars_format::hex : std::chars_format::general);
  if (error != std::errc{}) return {};
  if (*rest == ',') return {{}, "a comma may group digits or begin a fraction, so write none"};
  const std::string suffix = plain_word(rest);
  if (suffix.find_first_of("0123456789") != std::string::npos) return {{}, "it is not one number"};
  return scaled(number, suffix, unit);
}

}  // namespace sluice
