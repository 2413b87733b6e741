// Keeps the account of credits from what crosses the network, without asking the engine.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "opal/wire/format.h"
#include "test/sim/verdict.h"

namespace sim {

class Ledger {
 public:
  struct End {
    int process;
    uint64_t interface;
  };

  Ledger(uint32_t first_sequence, std::vector<uint32_t> credits)
      : first_(first_sequence), credits_(std::move(credits)) {}

  void sent(End from, End to, const sluice::wire::Header& header, bool has_records) {
    require(sluice::at_least(stream(header, to, from).sent, header.applied), "process ",
            from.process, " acknowledges batch ", header.applied, ", which process ", to.process,
            " never sent");
    if (header.kind != sluice::wire::Kind::kBatch) return;
    Stream& own = stream(header, from, to);
    if (sluice::at_least(own.sent, header.sequence)) return;  // sent again
    require(header.sequence == ++own.sent, "process ", from.process, " skips a sequence number");
    require(!has_records || own.sent - own.acknowledged <= credits_[from.process], "process ",
            from.process, " has ", own.sent - own.acknowledged, " batches out to process ",
            to.process, " on ", credits_[from.process], " credits");
  }

  void delivered(End from, End to, const sluice::wire::Header& header) {
    uint32_t& acknowledged = stream(header, to, from).acknowledged;
    if (sluice::at_least(header.applied, acknowledged)) acknowledged = header.applied;
  }

  void require_all_returned() const {
    for (const auto& [key, counts] : streams_) {
      require(counts.sent == counts.acknowledged, "process ", std::get<1>(key), " never got ",
              counts.sent - counts.acknowledged, " credits back from process ", std::get<2>(key));
    }
  }

 private:
  struct Stream {
    uint32_t sent;
    uint32_t acknowledged;
  };

  Stream& stream(const sluice::wire::Header& header, End origin, End owner) {
    return streams_
        .try_emplace(
            {header.window, origin.process, owner.process, origin.interface, header.channel},
            Stream{first_, first_})
        .first->second;
  }

  uint32_t first_;
  std::vector<uint32_t> credits_;  // by process
  std::map<std::tuple<uint64_t, int, int, uint64_t, sluice::wire::ChannelKind>, Stream> streams_;
};

}  // namespace sim
