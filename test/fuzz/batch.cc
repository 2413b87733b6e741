// The batch decoder. An input is a byte that chooses the flavor, the reply's size, and a body.
#include "opal/wire/reader.h"
#include "test/fuzz/target.h"

using namespace sluice;

namespace {

// No input can know an address, so two bytes and then "@@@@@@" stand for a place in the arena.
void resolve_addresses(std::span<std::byte> body, const fuzz::Arena& arena) {
  for (size_t at = 0; at + sizeof(uint64_t) <= body.size(); ++at) {
    const auto word = load<uint64_t>(&body[at]);
    if (word >> 16 == 0x404040404040) store(&body[at], arena.address() + (word & 0xffff));
  }
}

// Two regions that touch, one that is odd, one that is empty and one that is gone.
Regions attach_several(fuzz::Arena& arena) {
  Regions regions;
  regions.attach(arena.open(64, 192));
  regions.attach(arena.open(256, 256));
  regions.attach(arena.open(576, 61));
  regions.attach(arena.open(704, 0));
  const std::span gone(reinterpret_cast<std::byte*>(arena.address() + 768), 128);
  regions.attach(gone);
  fuzz::require(regions.covers(arena.address() + 768, 128), "an attached region is covered");
  regions.detach(gone.data());
  return regions;
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fuzz::Input input(data, size);
  fuzz::Arena arena;
  const bool dynamic = (input.take<uint8_t>() & 1) != 0;
  Regions regions = dynamic ? attach_several(arena) : Regions(arena.open(512, 509));
  std::vector<std::byte> reply(input.take<uint16_t>() % 1024);
  std::vector<std::byte> body = input.bytes(size);
  resolve_addresses(body, arena);
  wire::ReaderState state;
  wire::apply_batch(body, regions, reply, state);
  return 0;
}
