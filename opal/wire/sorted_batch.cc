#include "opal/wire/sorted_batch.h"

#include <algorithm>
#include <utility>

namespace sluice::wire {
namespace {

struct Record {
  const std::byte* group;
  const std::byte* start;
  uint32_t bytes;
  uint32_t fetched;
  uint32_t place;
  bool checks;
};

// Only finds where the records lie: their targets check the rest. False if they do not add up.
template <class Visit>
bool for_each_record(Bytes body, uint32_t places, Visit visit) {
  while (!body.empty()) {
    if (body.size() < sizeof(Group)) return false;
    const std::byte* const head = body.data();
    const auto group = load<Group>(head);
    const auto [kind, form, block] = Pattern::of(group.pattern);
    if (form == Form::kSingleCopyKey || form == Form::kRdmaKey) return false;
    const bool checks = form == Form::kFirstCheck || form == Form::kCheck;
    const bool strided = form != Form::kPlain && form != Form::kLine;
    const size_t fixed = kOffsetBytes + (strided ? sizeof(Stride) : 0);
    body = body.subspan(sizeof group);
    for (uint32_t left = group.records; left > 0; --left) {
      if (body.size() < fixed) return false;
      uint64_t moved = checks ? 0 : block;
      if (strided) moved *= load<Stride>(&body[kOffsetBytes]).blocks;
      const uint64_t bytes = fixed + kind.operand_bytes(moved);
      const auto place = static_cast<uint32_t>(load<uint64_t>(body.data()) >> kPlaceShift);
      if (moved > UINT32_MAX || bytes > body.size() || place >= places) return false;
      visit(Record{head, body.data(), static_cast<uint32_t>(bytes),
                   static_cast<uint32_t>(kind.fetches() ? moved : 0), place, checks});
      body = body.subspan(bytes);
    }
  }
  return true;
}

// One place's part, as it is measured and then filled.
struct Filling {
  const std::byte* source_group = nullptr;  // of its last record
  uint64_t bytes = 0;
  uint64_t fetched = 0;
  std::byte* group = nullptr;
  std::byte* next = nullptr;
};

}  // namespace

SortedBatch::SortedBatch(Bytes body, uint32_t reply_bytes, uint32_t places) : places_(places) {
  std::vector<Filling> fillings(places);
  uint64_t fetched = 0;
  size_t fetches = 0;
  const bool whole = for_each_record(body, places, [&](const Record& record) {
    Filling& part = fillings[record.place];
    const bool starts_group = std::exchange(part.source_group, record.group) != record.group;
    part.bytes += record.bytes + (starts_group ? sizeof(Group) : 0);
    part.fetched += record.fetched;
    fetched += record.fetched;
    fetches += record.fetched > 0;
  });
  malformed_ = !whole || fetched != reply_bytes;
  if (malformed_) return;

  for (const Filling& part : fillings) {
    if (part.bytes > 0) bytes_ += sizeof(Header) + part.bytes + part.fetched + sizeof(Status);
  }
  memory_.reset(new std::byte[bytes_]);
  std::byte* unused = memory_.get();
  for (uint32_t place = 0; place < places; ++place) {
    Filling& part = fillings[place];
    if (part.bytes == 0) continue;
    const std::span message(unused, sizeof(Header) + part.bytes);
    const std::span reply(unused + message.size(), part.fetched + sizeof(Status));
    store(&reply.back(), Status{});
    parts_.push_back(
        {place, message, reply, {reply.data(), static_cast<uint32_t>(reply.size()), 1}});
    part = {.next = unused + sizeof(Header)};
    unused += message.size() + reply.size();
  }

  fetches_.reserve(fetches);
  for_each_record(body, places, [&](const Record& record) {
    Filling& part = fillings[record.place];
    if (std::exchange(part.source_group, record.group) != record.group) {
      part.group = part.next;
      store(part.group, Group{load<Group>(record.group).pattern, 0});
      part.next += sizeof(Group);
    }
    std::byte* const count = part.group + offsetof(Group, records);
    store(count, load<uint32_t>(count) + 1);
    copy_bytes(part.next, record.start, record.bytes);
    store(part.next, load<uint64_t>(record.start) % kRoutedOffsets);
    part.next += record.bytes;
    if (record.fetched > 0) fetches_.push_back({record.place, record.fetched});
    if (record.checks) checked_place_ = record.place;
  });
}

const SortedBatch::Part* SortedBatch::last_checked() const {
  return checked_place_ ? &*std::ranges::find(parts_, *checked_place_, &Part::place) : nullptr;
}

void SortedBatch::merge(std::span<std::byte> reply) {
  if (malformed_) std::ranges::fill(reply, std::byte{});
  if (fetches_.empty()) return;
  std::vector<const std::byte*> results(places_);
  for (const Part& part : parts_) results[part.place] = part.reply.data();
  std::byte* into = reply.data();
  for (const auto& [place, bytes] : fetches_) {
    copy_bytes(into, results[place], bytes);
    results[place] += bytes;
    into += bytes;
  }
}

}  // namespace sluice::wire
