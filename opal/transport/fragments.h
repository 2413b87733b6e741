// A message that is too long for a transport travels in fragments, which may come in any order.
#pragma once

#include <unordered_map>

#include "opal/transport/transport.h"

namespace sluice {

// Comes before each fragment's bytes.
struct FragmentHead {
  uint64_t message;  // no other sender uses this number
  uint32_t total;
  uint32_t offset;
};

class Reassembly {
 public:
  // Gives the receiver the message that this fragment completes, if any. A fragment that would
  // reach outside its message is dropped.
  void add(Bytes fragment, Receiver& receiver) {
    if (fragment.size() < sizeof(FragmentHead)) return;
    const auto head = load<FragmentHead>(fragment.data());
    const Bytes part = fragment.subspan(sizeof head);
    if (head.offset + part.size() > head.total) return;
    Partial& partial = partials_[head.message];
    if (partial.bytes.empty()) partial.bytes.resize(head.total);
    if (partial.bytes.size() != head.total) return;
    std::copy(part.begin(), part.end(), partial.bytes.begin() + head.offset);
    partial.arrived += part.size();
    if (partial.arrived < head.total) return;
    receiver.receive(partials_.extract(head.message).mapped().bytes);
  }

 private:
  struct Partial {
    std::vector<std::byte> bytes;
    size_t arrived = 0;
  };

  std::unordered_map<uint64_t, Partial> partials_;
};

}  // namespace sluice
