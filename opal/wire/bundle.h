// The body of a bundle: whole messages, each after its 32-bit length.
#pragma once

#include <algorithm>

#include "opal/wire/format.h"

namespace sluice::wire {

// Returns how much of the room the message took, which is nothing if it does not fit.
inline uint32_t add_to_bundle(std::span<std::byte> room, Bytes message) {
  if (sizeof(uint32_t) + message.size() > room.size()) return 0;
  store(room.data(), static_cast<uint32_t>(message.size()));
  std::ranges::copy(message, room.begin() + sizeof(uint32_t));
  return sizeof(uint32_t) + message.size();
}

// Empty at the end of the body, or at a length that no message can have.
inline Bytes take_from_bundle(Bytes& body) {
  if (body.size() < sizeof(uint32_t)) return {};
  const auto bytes = load<uint32_t>(body.data());
  const Bytes rest = body.subspan(sizeof bytes);
  if (bytes < sizeof(Header) || bytes > rest.size()) return {};
  body = rest.subspan(bytes);
  return rest.first(bytes);
}

}  // namespace sluice::wire
