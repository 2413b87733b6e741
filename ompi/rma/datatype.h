// MPI's datatypes as plain values, and which ops the standard allows on them.
#pragma once

#include <optional>

#include "opal/memory/layout.h"
#include "opal/reduce/op_kind.h"

namespace sluice::rma {

// The groups of basic types in MPI's table of reduction ops.
enum class Family : uint8_t {
  kCInteger,
  kFortranInteger,  // also the multi-language types, which allow the same
  kFloating,
  kLogical,
  kComplex,
  kByte,
  kPair,
  kOther,  // can only be replaced or read
};

struct Basic {
  Element element;
  Family family;
  const char* name;
};

struct Datatype {
  Datatype(Layout flattened, std::optional<Basic> made_of, bool is_predefined);

  bool allows(Op op) const { return (ops >> static_cast<unsigned>(op) & 1) != 0; }
  Element element_for(Action action) const { return is_atomic(action) ? element : Element::kUint8; }

  // Copied from `basic` for the path of a small operation.
  uint32_t plain_bytes = 0;  // of one element without padding, else zero
  uint16_t ops = 0;
  Element element = Element::kUint8;
  bool swappable = false;

  bool one_element;            // a predefined type, or one like it, such as its duplicate
  std::optional<Basic> basic;  // none if it mixes basic types
  Layout layout;
};

const char* op_name(Op op);

}  // namespace sluice::rma
