#include "opal/fabric/joint_copy.h"

#include <algorithm>

namespace sluice {
namespace {

using Units = CopyBoard::Units;
static_assert(std::atomic<Units>::is_always_lock_free);

constexpr uint64_t kUnitBytes = uint64_t{64} * 1024;
// The most that helping adds to one poll of the target.
constexpr uint32_t kMostUnitsOfHelp = 4;
constexpr std::chrono::microseconds kPatience{10};  // the time of several pieces of a relay
// The origin cannot finish an accumulate alone, so it loses less by waiting.
constexpr std::chrono::microseconds kAccumulatePatience{50};
constexpr uint32_t kLongestPause = 63;

struct Key {
  ProcessKey process;
  SegmentHandle board;
};

class OwnKey final : public Registration {
 public:
  explicit OwnKey(Key key) : key_(key) {}
  Bytes key() const override { return std::as_bytes(std::span(&key_, 1)); }

 private:
  Key key_;
};

// Halves keep the calls few, and still let both sides finish together.
uint32_t half_of(Units units) { return (units.end - units.begin + 1) / 2; }

Units take_front(CopyBoard& board) {
  Units seen = board.untaken.load();
  while (!board.untaken.compare_exchange_weak(seen, {seen.begin + half_of(seen), seen.end})) {
  }
  return {seen.begin, seen.begin + half_of(seen)};
}

Units take_back(CopyBoard& board) {
  for (Units seen = board.untaken.load();;) {
    const uint32_t cut = seen.end - std::min(half_of(seen), kMostUnitsOfHelp);
    if (board.untaken.compare_exchange_weak(seen, {seen.begin, cut})) return {cut, seen.end};
  }
}

double cost_since(std::chrono::steady_clock::time_point start, uint64_t bytes) {
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  return took.count() / static_cast<double>(std::max<uint64_t>(bytes, 1));
}

std::span<std::byte> part_of(std::span<std::byte> whole, Units units) {
  return whole.first(std::min(whole.size(), units.end * kUnitBytes))
      .subspan(units.begin * kUnitBytes);
}

}  // namespace

std::unique_ptr<Registration> CopyTarget::enroll() {
  std::call_once(made_, [this] {
    scratch_ = std::make_unique_for_overwrite<Pull::Scratch>();
    memory_ = OfferedMemory("sluice-copies", sizeof(CopyBoard));
    board_ = reinterpret_cast<CopyBoard*>(memory_.start());
  });
  return std::make_unique<OwnKey>(Key{ProcessKey::own(), memory_.handle()});
}

bool CopyTarget::take_piece(CopyBoard& board) {
  const Units piece = take_back(board);
  if (piece.empty()) return false;
  const CopyBoard::Job job = board.job;
  const std::span here =
      part_of({reinterpret_cast<std::byte*>(job.target_address), job.bytes}, piece);
  const uint64_t there = job.origin_address + piece.begin * kUnitBytes;
  const Action mirrored = job.action == Action::kPut ? Action::kGet : Action::kPut;
  if (!job.origin.works() || !job.origin.copy(mirrored, here, there)) board.help_failed = true;
  board.helped += piece.end - piece.begin;
  return true;
}

std::unique_ptr<CopyOrigin> CopyOrigin::unpack(Bytes key) {
  if (key.size() != sizeof(Key)) return nullptr;
  const auto [process, board] = load<Key>(key.data());
  if (!process.works()) return nullptr;
  auto origin = std::make_unique<CopyOrigin>(process);
  origin->mapping_ = map_offered(board, sizeof(CopyBoard));
  origin->board_ = reinterpret_cast<CopyBoard*>(origin->mapping_.start());
  return origin;
}

bool CopyOrigin::copy(Action action, std::span<std::byte> local, uint64_t address) {
  if (local.size() < 2 * Relay::kPieceBytes || !board_ || board_->occupied.exchange(true)) {
    return target_.copy(action, local, address);
  }
  CopyBoard& board = *board_;
  QuickerWay& ways = action == Action::kPut ? put_ways_ : get_ways_;
  const auto start = std::chrono::steady_clock::now();
  const bool copied = ways.next() == 0 ? copy_jointly(action, local, address)
                                       : copy_by_relay(action, local, address);
  ways.note(cost_since(start, local.size()));
  board.occupied = false;
  return copied;
}

uint64_t CopyOrigin::hand_over(const Errand& errand, Bytes operands) {
  if (skips_left_ > 0) {
    --skips_left_;
    return 0;
  }
  if (Relay::kPieceBytes % packed_bytes(errand.effect.element) != 0 || !board_ ||
      board_->occupied.exchange(true)) {
    return 0;
  }
  const std::span local(const_cast<std::byte*>(operands.data()), operands.size());
  const auto start = std::chrono::steady_clock::now();
  const auto outcome = accumulate_ways_.next() == 0
                           ? board_->pull.offer(target_, errand, operands, kAccumulatePatience)
                           : board_->relay.carry(target_, errand, local, kAccumulatePatience);
  // A target that has ended has no cells in which anything could count twice.
  const uint64_t applied = outcome.value_or(0);
  accumulate_ways_.note(cost_since(start, applied));
  board_->occupied = false;
  skips_left_ = pause_ = applied > 0 ? 0 : std::min(2 * pause_ + 1, kLongestPause);
  return applied;
}

bool CopyOrigin::copy_by_relay(Action action, std::span<std::byte> local, uint64_t address) {
  const auto moved = board_->relay.carry(target_, {{action}, address}, local, kPatience);
  return moved && copy_jointly(action, local.subspan(*moved), address + *moved);
}

bool CopyOrigin::copy_jointly(Action action, std::span<std::byte> local, uint64_t address) {
  if (local.size() < 2 * kUnitBytes) return target_.copy(action, local, address);
  const auto copy_part = [&](Units units) {
    return target_.copy(action, part_of(local, units), address + units.begin * kUnitBytes);
  };
  const auto units = static_cast<uint32_t>(round_up(local.size(), kUnitBytes) / kUnitBytes);
  CopyBoard& board = *board_;
  board.job = {ProcessKey::own(), reinterpret_cast<uint64_t>(local.data()), address, local.size(),
               action};
  board.helped = 0;
  board.help_failed = false;
  Units piece{0, units / 2};
  board.untaken = {piece.end, units};

  bool copied = true;
  for (; !piece.empty(); piece = take_front(board)) copied = copied && copy_part(piece);
  const Units rest{piece.end, units};
  if (!target_.await(board.helped, rest.end - rest.begin)) return false;
  if (!board.help_failed || !copied) return copied;
  board_ = nullptr;  // the kernel may let a process into another, and not the reverse
  return copy_part(rest);
}

}  // namespace sluice
