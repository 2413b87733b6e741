#include "opal/channel/buffer_pools.h"

#include <bit>

namespace sluice {

uint64_t BufferPools::largest_batch(uint64_t budget) {
  return std::max(std::bit_floor(budget / 8), Pool::kSmallest);
}

BufferPools::BufferPools(uint64_t budget, uint64_t batch_bytes)
    : outgoing(budget / 2, std::bit_ceil(batch_bytes)),
      replies(budget / 4, std::bit_ceil(batch_bytes)),
      held(budget / 4, std::bit_ceil(batch_bytes)) {}

Message& BufferPools::reuse() {
  Message& message = *recycled_.pop();
  message = {};
  return message;
}

void BufferPools::note_peak() {
  if (in_use() > peak()) peak_.add(in_use() - peak());
}

void BufferPools::begin_sorting(uint64_t bytes) {
  sorting_ += bytes;
  note_peak();
}

Buffer BufferPools::take(Pool& pool, uint64_t bytes) {
  const Buffer buffer = pool.take(bytes);
  note_peak();
  return buffer;
}

Message* BufferPools::make(Pool& pool, uint64_t bytes) {
  const Buffer buffer = take(pool, bytes);
  if (buffer.empty()) return nullptr;
  Message& message = make();
  message.pool = &pool;
  message.buffer = buffer;
  message.bytes = bytes;
  return &message;
}

void BufferPools::release(Message& message) {
  SLUICE_ASSERT(message.holders > 0);
  if (--message.holders > 0) return;
  SLUICE_ASSERT(!message.link.listed);
  if (message.account) *message.account -= message.buffer.size();
  if (message.pool) message.pool->give(message.buffer);
  message.owner.reset();
  recycled_.insert_after(nullptr, message);
}

}  // namespace sluice
