// Puts, gets and atomics: the checks that MPI's bindings leave undone.
#include "ompi/rma/window.h"

namespace sluice::rma {
namespace {

Shape shape_of(const Side& side) {
  if (side.count < 0) fail(Cause::kCount, "the count ", side.count, " is negative");
  if (side.count == 0) return {};
  if (!side.type) fail(Cause::kType, "a datatype is null or not committed");
  int64_t bytes = 0;
  if (__builtin_mul_overflow(side.count, side.type->layout.bytes(), &bytes)) {
    fail(Cause::kCount, "the transfer holds 2^63 bytes or more");
  }
  return {&side.type->layout, static_cast<uint64_t>(side.count)};
}

// As in a send and its receive, the data may be shorter than the buffer that takes it.
void require_fit(const char* from, uint64_t bytes, const char* into, uint64_t room) {
  if (bytes > room) {
    fail(Cause::kTruncation, "the sizes do not match: the ", from, " has ", bytes,
         " bytes and the ", into, " takes ", room);
  }
}

bool made_of(const Side& side, Shape shape, Element element) {
  return shape.bytes() == 0 || (side.type->basic && side.type->element == element);
}

// A replacement computes nothing, so like a put it may move bytes between any types. The target's
// elements stay whole where the bytes fill them.
Element copied_element(const Call& call, const Operation& operation) {
  const Datatype& type = *call.target.type;
  const bool whole =
      type.basic && operation.operand_shape.bytes() % packed_bytes(type.element) == 0;
  return whole ? type.element : Element::kUint8;
}

Element atomic_element(const Call& call, const Operation& operation) {
  const Datatype& type = *call.target.type;
  if (call.action != Action::kCompareSwap && (call.op == Op::kReplace || call.op == Op::kNone)) {
    return copied_element(call, operation);
  }
  if (!type.basic) fail(Cause::kType, "the target's datatype is not made of one predefined type");
  if (call.action == Action::kCompareSwap && !type.swappable) {
    fail(Cause::kType,
         "the datatype must be a predefined integer, logical or byte type, a float or a double, "
         "not ",
         type.one_element ? type.basic->name : "a derived one");
  }
  if (!type.allows(call.op)) {
    fail(Cause::kOp, op_name(call.op), " is not defined for ", type.basic->name);
  }
  const bool origin_fits = made_of(call.origin, operation.operand_shape, type.element);
  if (!origin_fits || !made_of(call.result, operation.result_shape, type.element)) {
    fail(Cause::kType, "the ", origin_fits ? "result" : "origin",
         "'s datatype is not made of the target's ", type.basic->name);
  }
  return type.element;
}

uint64_t offset_in(sluice::Window& window, Rank rank, int64_t displacement, Shape shape) {
  const bool dynamic = window.dynamic();
  const uint64_t unit = window.group().units[rank];
  const uint64_t bytes = window.targets().bytes_of(rank);
  if (displacement < 0 && !dynamic) {
    fail(Cause::kDisplacement, "the displacement ", displacement, " is negative");
  }
  const __int128_t offset = static_cast<__int128_t>(displacement) * unit;
  const Span span = shape.span();
  if (offset + span.low >= 0 && offset + span.high <= bytes) {
    return static_cast<uint64_t>(offset);
  }
  const auto reach = static_cast<uint64_t>(span.high - span.low);
  if (dynamic) fail(Cause::kRange, "the access at ", displacement, " is outside all memory");
  fail(Cause::kRange, "the access to ", reach, " bytes at displacement ", displacement, " (unit ",
       unit, ", lower bound ", static_cast<int64_t>(span.low), ") reaches outside the ", bytes,
       " bytes of rank ", rank);
}

}  // namespace

Admitted Window::admit(const Call& call) {
  access_.require_rank(call.rank);
  Operation operation{{call.action, Element::kUint8, call.op}};
  OpKind& kind = operation.kind;
  operation.rank = call.rank;
  operation.operands = static_cast<const std::byte*>(call.origin.address);
  operation.results = static_cast<std::byte*>(const_cast<void*>(call.result.address));
  operation.target_shape = shape_of(call.target);
  if (kind.has_operand()) operation.operand_shape = shape_of(call.origin);
  if (kind.fetches()) operation.result_shape = shape_of(call.result);

  const uint64_t room = operation.target_shape.bytes();
  const uint64_t sent = operation.operand_shape.bytes();
  require_fit("origin", sent, "target", room);
  if (kind.fetches()) require_fit("target", room, "result", operation.result_shape.bytes());
  if (kind.fetches() && kind.has_operand() && sent != 0)
    require_fit("target", room, "origin", sent);
  if (kind.atomic() && room > 0) kind.element = atomic_element(call, operation);
  if (kind.fetches() && sent == 0) kind.op = Op::kNone;
  operation.bytes = kind.fetches() ? room : sent;
  if (call.action == Action::kCompareSwap) operation.operand_shape = {};

  if (operation.bytes > 0) {
    operation.offset = offset_in(*engine_, call.rank, call.displacement, operation.target_shape);
  }
  return {call.with_request ? access_.locked(call.rank) : access_.opened(call.rank), operation};
}

Channel* Window::communicate(const Call& call) {
  const auto [target, operation] = admit(call);
  Channel* const unfinished = operation.bytes > 0 ? issue(*engine_, target, operation) : nullptr;
  if (call.with_request) order_mapped_accesses();  // the request may be complete as it is
  return unfinished;
}

}  // namespace sluice::rma
