#include "opal/transport/ofi/fragments.h"

namespace sluice::ofi {

void Reassembly::add(Bytes fragment, Receiver& receiver) {
  if (fragment.size() < sizeof(FragmentHead)) return;
  const auto head = load<FragmentHead>(fragment.data());
  const Bytes part = fragment.subspan(sizeof head);
  Partial& partial = partials_[head.message];
  if (partial.bytes.empty()) partial.bytes.resize(head.total);
  if (head.offset + part.size() > partial.bytes.size()) return;
  std::ranges::copy(part, partial.bytes.begin() + head.offset);
  partial.arrived += part.size();
  if (partial.arrived < partial.bytes.size()) return;
  receiver.receive(partials_.extract(head.message).mapped().bytes);
}

}  // namespace sluice::ofi
