// The bytes that travel. All ranks of a job share one byte order and one build.
//
// A message is a Header and a body. A batch's body is a series of groups: a Group, then its
// records. A record is a 64-bit offset, a Stride if the group is strided, and the operands.
// A reply's body is what the batch fetched, packed in the order of its records.
#pragma once

#include "opal/reduce/op_kind.h"

namespace sluice::wire {

inline constexpr uint32_t kVersion = 8;

enum class Kind : uint8_t {
  kBatch,
  kReply,       // to the batch `sequence`
  kAck,         // carries nothing but `applied`
  kAckRequest,  // asks for an acknowledgement once `sequence` is applied
  kResend,      // the owner had no room to hold `sequence`, and is ready for it now
  kSignal,      // the round `sequence` of a barrier
  kNotice,      // between the front ends, which give `flags`, `sequence` and `phase` their meaning
  kLoss,        // the window has lost the rank `sequence`; `flags` says how
  kInquiry,     // does any rank compute? To be passed on at distances below 2^`phase`
  kComputing,   // the rank `sequence` does; passed on likewise
};

// Two ranks may have a channel of each kind.
enum class ChannelKind : uint8_t {
  kStraight,   // records are for the receiver
  kRouted,     // they are for any rank of its host, and name it in their offsets
  kForwarded,  // they are the receiver's part of a routed batch; a status ends each reply
  kMapped,     // they never travel: their origin maps the memory, and applies them itself
};

// A routed record's offset starts with its target's place among the ranks of the host.
inline constexpr unsigned kPlaceBits = 12;
inline constexpr unsigned kPlaceShift = 64 - kPlaceBits;
inline constexpr uint64_t kRoutedOffsets = uint64_t{1} << kPlaceShift;

using Flags = uint8_t;
// The front end gives these bits their meaning. A batch that opens an epoch waits until its owner
// grants that. One that closes an epoch does so after it has been applied.
inline constexpr Flags kOpenFlags = 1 | 2 | 4;
inline constexpr Flags kCloseFlags = 8 | 16 | 32;
inline constexpr Flags kWantAck = 64;
inline constexpr Flags kCheckFailed = 128;  // a forwarded batch goes on from a failed check

enum class Fault : uint8_t { kNone, kRange, kMalformed };

// How a rank's part of a routed batch went.
struct Status {
  bool applied : 1 = false;
  bool check_failed : 1 = false;
  Fault fault : 6 = Fault::kNone;
};
static_assert(sizeof(Status) == 1);

struct Header {
  uint64_t window = 0;
  Rank source : 32 - kPlaceBits = 0;
  uint32_t refuser : kPlaceBits = 0;  // on a routed channel, the place that `fault` is about
  uint32_t sequence = 0;
  uint32_t applied = 0;  // the sender has applied all of the receiver's batches up to this one
  uint32_t phase = 0;    // the sender's; a batch waits until its target has reached it
  uint32_t reply_bytes = 0;
  Kind kind = Kind::kBatch;
  Flags flags = 0;
  ChannelKind channel : 4 = ChannelKind::kStraight;
  Fault fault : 4 = Fault::kNone;  // why the sender last refused records of the receiver's
  uint8_t faults = 0;  // changes with each refusal that the receiver may not have heard of
};
static_assert(sizeof(Header) == 32);

enum class Form : uint8_t {
  kPlain,
  kStrided,
  kSingleCopyKey,  // fetches a RegionInfo of the region around the offset
  kRdmaKey,
  // Fetches a LineExtent, and then the aligned line around the offset. The line's size is a power
  // of two, and the rest of the block. A line is never refused: it may only be empty.
  kLine,
  // A write that is cut into several records must not land in part, and only its owner knows the
  // bounds of a dynamic window. So all its runs go ahead as checks, with a Stride and no operands.
  kFirstCheck,
  kCheck,
  kChecked,  // strided, and refused if a check has failed since the last kFirstCheck
};

// The part of a line that lies in the same region as the byte that was asked for.
struct LineExtent {
  uint32_t start;
  uint32_t end;

  bool covers(uint64_t offset, uint64_t bytes) const {
    return offset >= start && offset + bytes <= end;
  }
};

inline constexpr uint64_t kLongestCheck = uint64_t{64} * 1024;  // bytes

// What the records of a group have in common, in one word so that an append compares once.
struct Pattern {
  OpKind kind;
  Form form;
  uint32_t block;  // bytes

  [[gnu::always_inline]] constexpr uint64_t word() const {
    return static_cast<uint64_t>(kind.action) | static_cast<uint64_t>(kind.element) << 8 |
           static_cast<uint64_t>(kind.op) << 16 | static_cast<uint64_t>(form) << 24 |
           static_cast<uint64_t>(block) << 32;
  }
  static constexpr Pattern of(uint64_t word) {
    return {{static_cast<Action>(word & 0xff), static_cast<Element>(word >> 8 & 0xff),
             static_cast<Op>(word >> 16 & 0xff)},
            static_cast<Form>(word >> 24 & 0xff),
            static_cast<uint32_t>(word >> 32)};
  }
};

struct [[gnu::packed]] Group {
  uint64_t pattern;
  uint32_t records;
};

struct [[gnu::packed]] Stride {
  int64_t stride;
  uint32_t blocks;
};

inline constexpr size_t kOffsetBytes = sizeof(uint64_t);

}  // namespace sluice::wire
