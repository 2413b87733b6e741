#include "opal/memory/registration.h"

#include <algorithm>
#include <new>

namespace sluice {

void RegionInfo::write_to(std::span<std::byte> answer) const {
  const size_t used = kHeadBytes + (key_bytes <= key.size() ? key_bytes : 0);
  std::ranges::fill(answer, std::byte{});
  std::memcpy(answer.data(), this, std::min(used, answer.size()));
}

void LazyRegistration::run(Registrar& registrar) {
  const Guard guard(mutex_);
  if (done()) return;
  try {
    registration_ = registrar.register_memory(memory_, method_);
  } catch (const std::bad_alloc&) {
    // Batches serve memory that is not registered.
  }
  info_ = {reinterpret_cast<uint64_t>(memory_.data()), memory_.size()};
  if (registration_) {
    const Bytes key = registration_->key();
    info_.key_bytes = key.size();
    if (key.size() <= info_.key.size()) std::ranges::copy(key, info_.key.begin());
  }
  done_.store(true, std::memory_order_release);
}

void LazyRegistration::cancel() {
  const Guard guard(mutex_);
  registration_.reset();
  done_.store(true, std::memory_order_release);
}

}  // namespace sluice
