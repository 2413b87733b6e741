#include "opal/wire/writer.h"

#include "opal/memory/cursor.h"

namespace sluice::wire {

void Writer::begin(std::span<std::byte> buffer, uint32_t reply_limit) {
  buffer_ = buffer;
  front_ = buffer.data() + sizeof(Header);
  back_ = buffer.data() + buffer.size();
  reply_room_ = reply_limit_ = reply_limit;
}

void Writer::move_to(std::span<std::byte> larger) {
  const Bytes notes = deliveries();
  std::memcpy(larger.data(), buffer_.data(), bytes());
  back_ = larger.data() + larger.size() - notes.size();
  std::memcpy(back_, notes.data(), notes.size());
  front_ = larger.data() + bytes();
  if (group_) group_ = larger.data() + (group_ - buffer_.data());
  buffer_ = larger;
}

std::byte* Writer::add(OpKind kind, const Run& run, Form form) {
  const auto block = static_cast<uint32_t>(run.block);
  ++parts_;
  if (form == Form::kStrided && run.blocks == 1)
    return add({kind, Form::kPlain, block}, run.offset);
  const bool checks = form == Form::kFirstCheck || form == Form::kCheck;
  std::byte* stride = add_record({kind, form, block}, run.offset,
                                 sizeof(Stride) + (checks ? 0 : kind.operand_bytes(run.bytes())));
  store(stride, Stride{run.stride, static_cast<uint32_t>(run.blocks)});
  return stride + sizeof(Stride);
}

void Writer::expect(std::byte* base, const Run& run) {
  back_ -= sizeof(Delivery);
  store(back_, Delivery{displaced(base, run.offset), static_cast<uint32_t>(run.block),
                        static_cast<uint32_t>(run.blocks)});
  if (run.blocks > 1) store(back_ -= sizeof run.stride, run.stride);
  reply_room_ -= run.bytes();
}

void Writer::ask(Form form, uint64_t offset, std::span<std::byte> answer) {
  const auto bytes = static_cast<uint32_t>(answer.size());
  ++parts_;
  add({{Action::kGet}, form, bytes}, offset);
  expect(answer.data(), bytes);
}

std::optional<Writer::Lone> Writer::lone() const {
  if (records_ != 1 || has_piece_) return {};
  const auto [kind, form, block] = Pattern::of(load<uint64_t>(group_));
  if (form != Form::kPlain || deliveries().size() > sizeof(Delivery)) return {};
  std::byte* const record = group_ + sizeof(Group);
  return Lone{kind, load<uint64_t>(record), block, record + kOffsetBytes,
              kind.fetches() ? load<Delivery>(back_).into : nullptr};
}

void deliver(Bytes deliveries, const std::byte* fetched) {
  for (const std::byte* note = deliveries.data() + deliveries.size(); note != deliveries.data();) {
    const auto [into, block, blocks] = load<Delivery>(note -= sizeof(Delivery));
    if (blocks == 1) {
      copy_bytes(into, fetched, block);
    } else {
      scatter_run(into, {0, block, blocks, load<int64_t>(note -= sizeof(int64_t))}, fetched);
    }
    fetched += uint64_t{block} * blocks;
  }
}

}  // namespace sluice::wire
