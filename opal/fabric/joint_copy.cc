#include "opal/fabric/joint_copy.h"

#include <algorithm>

namespace sluice {
namespace {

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

}  // namespace

std::unique_ptr<Registration> CopyTarget::enroll() {
  return std::make_unique<OwnKey>(Key{ProcessKey::own(), board_.offer("sluice-copies")});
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
  if (local.size() < 2 * Split::kUnitBytes) return target_.copy(action, local, address);
  bool copied = true;
  const auto copy_part = [&](uint64_t start, uint64_t bytes) {
    copied = copied && target_.copy(action, local.subspan(start, bytes), address + start);
  };
  const auto outcome =
      board_->split.run(target_, {{action}, local, address}, Split::Means::kKernel, copy_part);
  // The kernel may let a process into another, and not the reverse.
  if (outcome == Split::Outcome::kRefused && copied) board_ = nullptr;
  return copied && outcome != Split::Outcome::kTargetEnded;
}

}  // namespace sluice
