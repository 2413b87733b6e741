// What moves bytes between ranks: shared memory and a network, or in tests a seeded simulation.
//
// Messages arrive whole and exactly once, in any order. Calls on an interface, and on its endpoints
// and keys, are serialized by the caller. Receivers and completions run only inside those calls.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "opal/base/limits.h"
#include "opal/memory/mapping.h"
#include "opal/memory/registration.h"
#include "opal/reduce/op_kind.h"

namespace sluice {

// A process has at most one transport for each, which starts when a window first needs it.
enum class Medium : uint8_t { kSharedMemory, kNetwork };

template <class Value>
struct PerMedium : std::array<Value, 2> {
  Value& operator[](Medium medium) { return this->data()[static_cast<size_t>(medium)]; }
  const Value& operator[](Medium medium) const { return this->data()[static_cast<size_t>(medium)]; }
};

enum class Outcome : uint8_t { kDone, kPending, kFailed };

// Told of the end of a call that returned kPending. It must not call the transport.
class Completion {
 public:
  virtual void completed(bool succeeded) = 0;

 protected:
  ~Completion() = default;
};

// Takes an interface's messages, which last only for the call and may be empty. It must not call
// the interface.
class Receiver {
 public:
  virtual void receive(Bytes message) = 0;

 protected:
  ~Receiver() = default;
};

class RemoteKey {
 public:
  virtual ~RemoteKey() = default;
  // A put or get by the kernel's single copy, which has landed on return. False if that cannot be
  // done. It is the one call that needs no serializing.
  virtual bool copy(Action /*action*/, std::span<std::byte> /*local*/, uint64_t /*address*/) const {
    return false;
  }
};

enum class LinkKind : uint8_t {
  kMessages,  // one-sided calls are emulated, and need the peer to poll
  kSameHost,
  kRdma,
};

struct RemoteMemory {
  const RemoteKey* key;
  uint64_t address;
};

// One native atomic on 4 or 8 bytes: sum, a bitwise op, replace, or compare-and-swap.
struct NativeAtomic {
  OpKind kind;
  uint64_t operand = 0;
  uint64_t expected = 0;
  uint64_t fetched = 0;
};

inline constexpr uint64_t kNoZeroCopy = ~uint64_t{0};

// A message to send: `head`, and then `payload`.
struct Outgoing {
  Bytes head{};
  // Memory of the application's, of at least the endpoint's least_zero_copy(), or empty.
  Bytes payload{};
  const Registration* registration = nullptr;  // covers `head`
};

// Buffers stay untouched until their call has ended.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  virtual LinkKind link() const = 0;
  virtual std::string transports() const = 0;
  // Empty while the peer is reachable.
  virtual std::string failure() const = 0;
  // Called now and then during a long wait, for a transport that needs help to see a lost peer.
  virtual void probe() = 0;
  // The launcher says that the peer has died. For a network that would retry for ever: its pending
  // calls then end, and fail.
  virtual void note_death() {}

  virtual Outcome send(const Outgoing& message, Completion& done) = 0;
  // The longest message that arrives in one piece. A longer one is copied together by its receiver.
  virtual uint32_t longest_whole_message() const {
    return link() == LinkKind::kMessages ? UINT32_MAX : 8 << 10;
  }
  // The shortest payload that is worth sending from where it lies.
  virtual uint64_t least_zero_copy() const = 0;

  // Null if the memory cannot be reached that way.
  virtual std::unique_ptr<RemoteKey> unpack(Bytes key, AccessMethod method) = 0;
  // An immediate kFailed leaves the endpoint usable. A put may end before its bytes have landed.
  virtual Outcome put(Bytes from, RemoteMemory into, Completion& done) = 0;
  virtual Outcome get(std::span<std::byte> into, RemoteMemory from, Completion& done) = 0;
  virtual Outcome atomic(NativeAtomic& atomic, RemoteMemory cell, Completion& done) = 0;
  // Ends when all earlier puts have landed.
  virtual Outcome flush(Completion& done) = 0;
};

// The transport's side of one worker.
class Interface {
 public:
  virtual ~Interface() = default;

  virtual std::vector<std::byte> address() const = 0;
  // The interface owns the endpoint. `address` may have padding after it. A peer that cannot be
  // reached gives an endpoint that has failed.
  virtual Endpoint& connect(Bytes address, bool same_host) = 0;
  // Returns how many events there were.
  virtual unsigned progress() = 0;

  // False if descriptor() may stay silent at an event, so that a sleeper must poll on a timer.
  virtual bool wakes() const { return true; }
  // If arm() follows a poll without events and returns true, the descriptor becomes readable at the
  // next message. The descriptor is negative if there is none, and nobody arms the interface then.
  virtual int descriptor() const = 0;
  virtual bool arm() = 0;
};

// What a network's transport is told of the job as it starts.
struct NetworkPlan {
  bool zero_copy = true;  // otherwise no endpoint sends without a copy
  // Networks choose protocols and size their buffers by these.
  uint32_t job_ranks = 1;
  uint32_t host_ranks = 1;
};

class Transport : public Registrar {
 public:
  // Interfaces and registrations end before their transport. Calls that are pending then are
  // dropped.
  virtual std::unique_ptr<Interface> open_interface(Receiver& receiver) = 0;
  // Whether its endpoints serve native atomics.
  virtual bool has_atomics() const { return true; }
  // Drops what the transport has noted of memory that the process unmapped. Any thread may call it.
  virtual void forget_unmapped() {}
  // What the process had run out of when the transport failed at something. Any thread may call it.
  virtual Shortage shortage() const { return Shortage::kNone; }
};

}  // namespace sluice
