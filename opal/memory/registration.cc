#include "opal/memory/registration.h"

#include <algorithm>
#include <new>

namespace sluice {

void LazyRegistration::run(Registrar& registrar) {
  const Guard guard(mutex_);
  if (done()) return;
  try {
    registration_ = registrar.register_memory(memory_, method_);
  } catch (const std::bad_alloc&) {
    // Batches serve memory that is not registered.
  }
  info_ = {reinterpret_cast<uint64_t>(memory_.data()), memory_.size()};
  if (registration_ && registration_->key().size() <= info_.key.size()) {
    info_.key_bytes = registration_->key().size();
    std::ranges::copy(registration_->key(), info_.key.begin());
  }
  done_.store(true, std::memory_order_release);
}

void LazyRegistration::cancel() {
  const Guard guard(mutex_);
  registration_.reset();
  done_.store(true, std::memory_order_release);
}

}  // namespace sluice
