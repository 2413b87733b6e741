#include "ompi/rma/datatype.h"

#include <initializer_list>

namespace sluice::rma {
namespace {

constexpr unsigned set_of(std::initializer_list<Op> ops) {
  unsigned set = 0;
  for (const Op op : ops) set |= 1U << static_cast<unsigned>(op);
  return set;
}

constexpr unsigned kArithmetic = set_of({Op::kSum, Op::kProduct});
constexpr unsigned kOrder = set_of({Op::kMax, Op::kMin});
constexpr unsigned kLogic = set_of({Op::kLogicalAnd, Op::kLogicalOr, Op::kLogicalXor});
constexpr unsigned kBits = set_of({Op::kBitAnd, Op::kBitOr, Op::kBitXor});

unsigned reductions_of(Family family) {
  switch (family) {
    case Family::kByte:  // MPI allows only the bitwise ops, but osc/ucx takes a byte as unsigned
    case Family::kCInteger: return kArithmetic | kOrder | kLogic | kBits;
    case Family::kFortranInteger: return kArithmetic | kOrder | kBits;
    case Family::kFloating: return kArithmetic | kOrder;
    case Family::kLogical: return kLogic;
    case Family::kComplex: return kArithmetic;
    case Family::kPair: return set_of({Op::kMaxLocation, Op::kMinLocation});
    case Family::kOther: break;
  }
  return 0;
}

}  // namespace

Datatype::Datatype(Layout flattened, std::optional<Basic> made_of, bool is_predefined)
    : one_element(is_predefined), basic(made_of), layout(std::move(flattened)) {
  if (!basic) return;
  element = basic->element;
  ops = reductions_of(basic->family) | set_of({Op::kReplace, Op::kNone});
  one_element =
      is_predefined || (layout.bytes() == packed_bytes(element) && layout.span().low == 0 &&
                        layout.span().high == footprint(element));
  swappable = one_element && element <= Element::kDouble && basic->family != Family::kOther;
  if (one_element && !is_padded(element) && layout.extent() == footprint(element))
    plain_bytes = layout.bytes();
}

const char* op_name(Op op) {
  constexpr std::array<const char*, kOps> kNames{
      "MPI_SUM",  "MPI_PROD", "MPI_MAX",  "MPI_MIN",    "MPI_LAND",   "MPI_LOR",     "MPI_LXOR",
      "MPI_BAND", "MPI_BOR",  "MPI_BXOR", "MPI_MAXLOC", "MPI_MINLOC", "MPI_REPLACE", "MPI_NO_OP"};
  return static_cast<size_t>(op) < kOps ? kNames[static_cast<size_t>(op)] : "a user-defined op";
}

}  // namespace sluice::rma
