#include "opal/engine/one_sided.h"

#include "opal/engine/batching.h"
#include "opal/engine/completion.h"
#include "opal/engine/wait.h"

namespace sluice {
namespace {

constexpr size_t kKeyRecord = sizeof(wire::Group) + wire::kOffsetBytes + sizeof(wire::Delivery);
constexpr Need kKeyNeed{kKeyRecord, kKeyRecord, sizeof(RegionInfo)};
static_assert(sizeof(wire::Header) + sizeof(RegionInfo) <= Pool::kSmallest);

Path path_of_longest_put(const Target& target) {
  return choose_path(target.route, {Action::kPut}, Settings::kNever - 1, Extent::kContiguous);
}

AccessMethod method_for(const Target& target) {
  return path_of_longest_put(target) == Path::kSingleCopy ? AccessMethod::kSingleCopy
                                                          : AccessMethod::kRdma;
}

void append_key_request(Channel& channel, AccessMethod method, uint64_t offset,
                        RegionInfo& answer) {
  const wire::Form form =
      method == AccessMethod::kRdma ? wire::Form::kRdmaKey : wire::Form::kSingleCopyKey;
  channel.writer().ask_for_key(form, offset, std::as_writable_bytes(std::span(&answer, 1)));
}

void request_static_key(Window& window, Target& target) {
  Channel& channel = *target.channel;
  if (const Guard guard(channel.mutex()); channel.key_requested()) return;
  const auto lock = await_room(window, channel, kKeyNeed);
  if (channel.key_requested()) return;  // by another thread, meanwhile
  const AccessMethod method = method_for(target);
  append_key_request(channel, method, 0, channel.expect_key(method));
}

RemoteRegion static_region(Window& window, Target& target) {
  Channel& channel = *target.channel;
  for (;;) {
    if (const Guard guard(channel.mutex()); const RemoteRegion* region = channel.region())
      return *region;
    request_static_key(window, target);
    flush_local(window, target);
  }
}

RemoteRegion fresh_region(Window& window, Target& target, uint64_t offset) {
  Channel& channel = *target.channel;
  const AccessMethod method = method_for(target);
  RegionInfo answer;
  if (target.rank == window.rank()) {
    auto lock = lock_atomicity(window, window.rank(), window.control());
    const auto registration = window.state().regions.registration(offset, method);
    lock.unlock();
    if (!registration) return {};
    registration->run(window.process.workers.transport());
    answer = registration->info();
  } else {
    {
      const auto lock = await_room(window, channel, kKeyNeed);
      append_key_request(channel, method, offset, answer);
    }
    flush_local(window, target);
  }
  const Guard guard(channel.mutex());
  return unpack(channel.endpoint(), answer, method, window.dynamic() ? answer.address : 0);
}

}  // namespace

void request_key_early(Window& window, Target& target) {
  if (!window.dynamic() && path_of_longest_put(target) == Path::kRdma)
    request_static_key(window, target);
}

RemoteRegion remote_region(Window& window, Target& target, uint64_t offset) {
  const bool cached = !window.dynamic() && target.rank != window.rank();
  RemoteRegion region =
      cached ? static_region(window, target) : fresh_region(window, target, offset);
  if (region.key && !target.direct()) await_grant(window, *target.channel);
  return region;
}

std::unique_lock<Mutex> await_transfer_slot(Window& window, Channel& channel, uint64_t most) {
  std::unique_lock lock(channel.mutex(), std::defer_lock);
  wait_until(window, {Counter::kCreditWaitNs, channel.peer(), "earlier transfers"}, [&] {
    lock.lock();
    if (channel.transfers().started() - channel.transfers().retired() >= most) lock.unlock();
    return lock.owns_lock();
  });
  return lock;
}

bool copy_by_kernel(Window& window, Target& target, const Operation& operation) {
  const RemoteRegion region = remote_region(window, target, operation.offset);
  SLUICE_ASSERT(holds_no_lock());
  if (!region.covers(operation.offset, operation.bytes) ||
      !region.key->copy(operation.kind.action, operation.local(),
                        region.at(operation.offset).address)) {
    return false;
  }
  const Guard guard(target.channel->mutex());
  target.channel->count_operation();
  target.channel->count_one_sided(operation.bytes);
  return true;
}

bool copy_by_rdma(Window& window, Target& target, const Operation& operation) {
  Channel& channel = *target.channel;
  const RemoteRegion region = remote_region(window, target, operation.offset);
  const auto lock = await_transfer_slot(window, channel, Transfers::kMostInFlight);
  if (!region.covers(operation.offset, operation.bytes) ||
      !channel.start_copy(operation.kind.action, operation.local(), region, operation.offset)) {
    return false;
  }
  channel.count_operation();
  channel.count_one_sided(operation.bytes);
  return true;
}

}  // namespace sluice
