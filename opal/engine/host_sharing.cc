#include "opal/engine/host_sharing.h"

#include <cerrno>

#include "opal/base/limits.h"

namespace sluice {

// Returns the place of the first rank that has not been sent the segment. The kernel lets a user
// have only as many descriptors under way as a process may have open, so that can be any.
uint32_t HostSharing::send_from(uint32_t first, const Descriptor& segment) {
  for (uint32_t place = first; place < sockets_.size(); ++place) {
    // A rank without a socket will say why.
    if (sockets_[place] == 0 || sockets_[place] == own_socket()) continue;
    errno = socket_->send(sockets_[place], segment);
    if (errno == ETOOMANYREFS && place > first) return place;
    if (errno != 0) {
      fail(Cause::kShared, "cannot pass on the host's shared memory: ", system_error_text());
    }
  }
  return sockets_.size();
}

Descriptor HostSharing::hand_out(const WindowGroup& group, const Descriptor& given) {
  struct Notice {
    SegmentId segment;
    uint32_t sent;  // to the ranks before this place
    bool more;
    bool failed;
  };
  const bool gives = given.number() >= 0;
  const uint32_t place =
      std::ranges::lower_bound(group.host_ranks, group.rank) - group.host_ranks.begin();
  Descriptor received;
  for (uint32_t sent = 0;; ranks_.agree()) {
    std::vector<Notice> notices(group.host_count);
    Notice& ours = notices[group.own_host];
    if (gives) {
      ranks_.attempt([&] { ours.sent = send_from(sent, given); });
      ours.segment = id_of(given);
      ours.more = ours.sent < sockets_.size();
    }
    ours.failed = ranks_.failed_here();
    ranks_.comm.allreduce_or(std::as_writable_bytes(std::span(notices)));
    if (std::ranges::any_of(notices, &Notice::failed)) ranks_.fail_together();
    if (!gives && place >= sent && place < ours.sent) {
      ranks_.attempt([&] { received = receive_segment(*socket_, ours.segment); });
    }
    if (std::ranges::none_of(notices, &Notice::more)) return received;
    sent = ours.sent;
  }
}

Table HostSharing::make_table(const WindowGroup& group, uint64_t bytes, bool shared) {
  const Descriptor segment =
      shared ? share(group, [=] { return make_segment({}, bytes); }) : Descriptor();
  Table table;
  ranks_.attempt([&] {
    if (segment.number() < 0) {
      const auto words = std::make_shared<std::vector<uint64_t>>(bytes / sizeof(uint64_t) + 1);
      table = {{words, reinterpret_cast<std::byte*>(words->data())}, true};
    } else {
      const auto mapping = std::make_shared<Mapping>(bytes, 1, segment);
      table = {{mapping, mapping->start()}, group.host_ranks[0] == group.rank};
    }
  });
  return table;
}

}  // namespace sluice
