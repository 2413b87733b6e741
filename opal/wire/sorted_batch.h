// A routed batch, sorted into an ordinary batch for each rank that it names.
#pragma once

#include <memory>
#include <optional>
#include <vector>
#include "opal/wire/format.h"
#include "opal/wire/writer.h"

namespace sluice::wire {

class SortedBatch {
 public:
  struct Part {
    uint32_t place;
    std::span<std::byte> message;  // room for a header, and the body
    std::span<std::byte> reply;    // what the body fetches, and a Status
    Delivery delivery;             // of the reply
    bool forwarded = false;

    Bytes body() const { return message.subspan(sizeof(Header)); }
    Status status() const { return load<Status>(&reply.back()); }
  };

  // It trusts no byte of the body. If the records do not add up, there are no parts.
  SortedBatch(Bytes body, uint32_t reply_bytes, uint32_t places);

  bool malformed() const { return malformed_; }
  std::span<Part> parts() { return parts_; }
  // The part that has the last range check, if any has one.
  const Part* last_checked() const;
  uint64_t bytes() const { return bytes_ + fetches_.size() * sizeof(Fetch); }
  // Once all parts are applied: their results in the order of the batch's records.
  void merge(std::span<std::byte> reply);

 private:
  struct Fetch {
    uint32_t place;
    uint32_t bytes;
  };

  std::unique_ptr<std::byte[]> memory_;
  uint64_t bytes_ = 0;
  uint32_t places_;
  std::vector<Part> parts_;
  std::vector<Fetch> fetches_;
  std::optional<uint32_t> checked_place_;
  bool malformed_ = false;
};

}  // namespace sluice::wire
