#include "opal/fabric/teamwork.h"

#include <sched.h>

namespace sluice {
namespace {

uint32_t own_numa_node() {
  unsigned node = 0;
  getcpu(nullptr, &node);
  return node;
}

bool suits(const Teamwork::Task& task) {
  const Effect effect = task.effect;
  const auto local = reinterpret_cast<uintptr_t>(task.local.data());
  const auto cells = reinterpret_cast<uintptr_t>(task.base + task.offset);
  const bool apart = std::max(local, cells) - std::min(local, cells) >= task.local.size();
  return apart && task.local.size() >= Teamwork::kLeastBytes &&
         effect.action <= Action::kAccumulate && !is_padded(effect.element) &&
         Split::kUnitBytes % packed_bytes(effect.element) == 0;
}

}  // namespace

Invitation Teamwork::invite(const std::byte* base) {
  const SegmentHandle board = board_.offer("sluice-teamwork");
  if (!board_.get()) return {};
  return {ProcessKey::own(), board, reinterpret_cast<uint64_t>(base), own_numa_node()};
}

Teamwork::Partner& Teamwork::partner_of(const Invitation& invitation) {
  const Guard guard(mutex_);
  const auto [entry, fresh] =
      partners_.try_emplace({invitation.process.cookie, invitation.board.inode});
  Partner& partner = entry->second;
  if (fresh && invitation.process.works()) {
    partner.mapping = map_offered(invitation.board, sizeof(Board));
    partner.board = reinterpret_cast<Board*>(partner.mapping.start());
  }
  return partner;
}

Teamwork::Outcome Teamwork::apply(const Invitation& invitation, const Task& task) {
  // A target on another NUMA node would take the fresh pages of a get's buffer from its own.
  if (invitation.base == 0 || !suits(task) || invitation.numa_node != own_numa_node()) {
    return Outcome::kDeclined;
  }
  return apply_together(partner_of(invitation), invitation, task);
}

Teamwork::Outcome Teamwork::apply_together(Partner& partner, const Invitation& invitation,
                                           const Task& task) {
  Board* board = partner.board;
  if (!board || board->occupied.exchange(true)) return Outcome::kDeclined;
  const Effect effect = task.effect;
  QuickerWay& ways = partner.ways[static_cast<size_t>(effect.action)];
  const auto began = std::chrono::steady_clock::now();
  const uint64_t stretch = effect.atomic() ? kLongestHold : task.local.size();
  for (uint64_t done = 0; done < task.local.size(); done += stretch) {
    const std::span local = task.local.subspan(done, std::min(stretch, task.local.size() - done));
    const uint64_t offset = task.offset + done;
    const auto do_part = [&](uint64_t start, uint64_t bytes) {
      sluice::apply(effect, task.base + offset + start, &local[start], &local[start], bytes);
    };
    const GuardIf held(effect.atomic(), task.atomicity);
    if (ways.next() != 0 || !partner.board) {
      do_part(0, local.size());
      continue;
    }
    const auto outcome =
        board->split.run(invitation.process, {effect, local, invitation.base + offset},
                         Split::Means::kMapping, do_part);
    if (outcome != Split::Outcome::kDone) partner.board = nullptr;
    if (outcome == Split::Outcome::kTargetEnded) return Outcome::kTargetEnded;
  }
  ways.note(cost_since(began, task.local.size()));
  board->occupied = false;
  return Outcome::kDone;
}

}  // namespace sluice
