// Every predefined op on every predefined type that the standard allows it, against the model's
// arithmetic. No padding of a pair may be written, in the window or in a result.
#include <algorithm>
#include <vector>

#include "../model/random_operation.h"
#include "support/mpi_op.h"
#include "support/scenario.h"

namespace {

using namespace model;
using Bytes = std::vector<std::byte>;

constexpr int kCells = 67;  // odd, so that vectorized loops have a remainder
constexpr std::byte kWindowFill{0xa5}, kOriginFill{0x3c}, kResultFill{0x69};

struct Type {
  MPI_Datatype handle;
  Traits traits;
  std::vector<Op> ops;
};

std::vector<Type> predefined_types() {
  using enum Op;
  using enum Family;
  const std::vector<Op> c_integer{kSum, kProd, kMax, kMin, kLand, kLor, kLxor, kBand, kBor, kBxor};
  const std::vector<Op> integer{kSum, kProd, kMax, kMin, kBand, kBor, kBxor};
  const std::vector<Op> real{kSum, kProd, kMax, kMin}, complex{kSum, kProd};
  const std::vector<Op> logical{kLand, kLor, kLxor}, bitwise{kBand, kBor, kBxor};
  const std::vector<Op> location{kMaxloc, kMinloc}, none;
  MPI_Datatype f90_integer, f90_real, f90_complex;
  MPI_Type_create_f90_integer(15, &f90_integer);
  MPI_Type_create_f90_real(6, 30, &f90_real);
  MPI_Type_create_f90_complex(15, 300, &f90_complex);
#define ONE(handle, T, family, ops) \
  Type { handle, scalar<T>(#handle, family), ops }
#define TWO(handle, T, U, family, ops) \
  Type { handle, compound<T, U>(#handle, family), ops }
  return {
      ONE(MPI_SIGNED_CHAR, signed char, kSigned, c_integer),
      ONE(MPI_UNSIGNED_CHAR, unsigned char, kUnsigned, c_integer),
      ONE(MPI_SHORT, short, kSigned, c_integer),
      ONE(MPI_UNSIGNED_SHORT, unsigned short, kUnsigned, c_integer),
      ONE(MPI_INT, int, kSigned, c_integer),
      ONE(MPI_UNSIGNED, unsigned, kUnsigned, c_integer),
      ONE(MPI_LONG, long, kSigned, c_integer),
      ONE(MPI_UNSIGNED_LONG, unsigned long, kUnsigned, c_integer),
      ONE(MPI_LONG_LONG, long long, kSigned, c_integer),
      ONE(MPI_UNSIGNED_LONG_LONG, unsigned long long, kUnsigned, c_integer),
      ONE(MPI_INT8_T, int8_t, kSigned, c_integer),
      ONE(MPI_UINT8_T, uint8_t, kUnsigned, c_integer),
      ONE(MPI_INT16_T, int16_t, kSigned, c_integer),
      ONE(MPI_UINT16_T, uint16_t, kUnsigned, c_integer),
      ONE(MPI_INT32_T, int32_t, kSigned, c_integer),
      ONE(MPI_UINT32_T, uint32_t, kUnsigned, c_integer),
      ONE(MPI_INT64_T, int64_t, kSigned, c_integer),
      ONE(MPI_UINT64_T, uint64_t, kUnsigned, c_integer),
      ONE(MPI_AINT, MPI_Aint, kSigned, integer),
      ONE(MPI_OFFSET, MPI_Offset, kSigned, integer),
      ONE(MPI_COUNT, MPI_Count, kSigned, integer),
      ONE(MPI_INTEGER, int, kSigned, integer),
      ONE(MPI_INTEGER1, int8_t, kSigned, integer),
      ONE(MPI_INTEGER2, int16_t, kSigned, integer),
      ONE(MPI_INTEGER4, int32_t, kSigned, integer),
      ONE(MPI_INTEGER8, int64_t, kSigned, integer),
      ONE(f90_integer, int64_t, kSigned, integer),
      ONE(MPI_BYTE, uint8_t, kByte, bitwise),
      ONE(MPI_C_BOOL, uint8_t, kBool, logical),
      ONE(MPI_CXX_BOOL, uint8_t, kBool, logical),
      ONE(MPI_LOGICAL, int, kBool, logical),
      ONE(MPI_FLOAT, float, kReal, real),
      ONE(MPI_DOUBLE, double, kReal, real),
      ONE(MPI_LONG_DOUBLE, long double, kReal, real),
      ONE(MPI_REAL, float, kReal, real),
      ONE(MPI_DOUBLE_PRECISION, double, kReal, real),
      ONE(MPI_REAL4, float, kReal, real),
      ONE(MPI_REAL8, double, kReal, real),
      ONE(f90_real, float, kReal, real),
#ifdef __SIZEOF_FLOAT128__
      ONE(MPI_REAL16, __float128, kReal, real),
      TWO(MPI_COMPLEX32, __float128, __float128, kComplex, complex),
#endif
      TWO(MPI_C_FLOAT_COMPLEX, float, float, kComplex, complex),
      TWO(MPI_C_DOUBLE_COMPLEX, double, double, kComplex, complex),
      TWO(MPI_C_LONG_DOUBLE_COMPLEX, long double, long double, kComplex, complex),
      TWO(MPI_CXX_FLOAT_COMPLEX, float, float, kComplex, complex),
      TWO(MPI_CXX_DOUBLE_COMPLEX, double, double, kComplex, complex),
      TWO(MPI_CXX_LONG_DOUBLE_COMPLEX, long double, long double, kComplex, complex),
      TWO(MPI_COMPLEX, float, float, kComplex, complex),
      TWO(MPI_DOUBLE_COMPLEX, double, double, kComplex, complex),
      TWO(MPI_COMPLEX8, float, float, kComplex, complex),
      TWO(MPI_COMPLEX16, double, double, kComplex, complex),
      TWO(f90_complex, double, double, kComplex, complex),
      TWO(MPI_FLOAT_INT, float, int, kPair, location),
      TWO(MPI_DOUBLE_INT, double, int, kPair, location),
      TWO(MPI_LONG_INT, long, int, kPair, location),
      TWO(MPI_SHORT_INT, short, int, kPair, location),
      TWO(MPI_2INT, int, int, kPair, location),
      TWO(MPI_LONG_DOUBLE_INT, long double, int, kPair, location),
      TWO(MPI_2REAL, float, float, kPair, location),
      TWO(MPI_2DOUBLE_PRECISION, double, double, kPair, location),
      TWO(MPI_2INTEGER, int, int, kPair, location),
      ONE(MPI_CHAR, uint8_t, kByte, none),
      ONE(MPI_CHARACTER, uint8_t, kByte, none),
      ONE(MPI_WCHAR, wchar_t, kByte, none),
  };
}

Bytes image(const Traits& type, const std::vector<Value>& values, std::byte fill) {
  Bytes bytes(values.size() * type.extent, fill);
  for (size_t i = 0; i < values.size(); i++) type.store(&bytes[i * type.extent], values[i]);
  return bytes;
}

// The cells of one type in the right local peer's window, and what they should hold.
class Trial {
 public:
  Trial(const window& remote, const Type& type, Op op, int misalignment, Random& random)
      : win_(remote.win),
        start_(remote.starts[right] + misalignment),
        type_(type),
        op_(op),
        random_(random),
        cells_(random_values(random, type.traits, Op::kReplace, kCells)) {
    const Bytes bytes = image(type.traits, cells_, kWindowFill);
    const int size = static_cast<int>(bytes.size());
    MPI_Put(bytes.data(), size, MPI_BYTE, right, start_, size, MPI_BYTE, win_);
    MPI_Win_flush(right, win_);
  }

  void accumulate_in_every_way() {
    MPI_Datatype handle = type_.handle;
    MPI_Op op = mpi_op(op_);
    const std::vector<Value> operands = random_values(random_, type_.traits, op_, kCells);
    const Bytes origin = image(type_.traits, operands, kOriginFill);
    if (op_ != Op::kNoOp)
      MPI_Accumulate(origin.data(), kCells, handle, right, start_, kCells, handle, op, win_);
    const std::vector<Value> before_array = apply(operands);
    Bytes array(origin.size(), kResultFill), singles = array;
    MPI_Get_accumulate(origin.data(), kCells, handle, array.data(), kCells, handle, right, start_,
                       kCells, handle, op, win_);
    const std::vector<Value> before_singles = apply(operands);
    for (int at = 0; at < kCells * type_.traits.extent; at += type_.traits.extent)
      MPI_Fetch_and_op(&origin[at], &singles[at], handle, right, start_ + at, op, win_);
    apply(operands);
    MPI_Win_flush(right, win_);
    compare(array, before_array, kResultFill, "get-accumulate");
    compare(singles, before_singles, kResultFill, "fetch-and-op");
  }

  // Every second swap matches.
  void compare_and_swap() {
    const std::vector<Value> before = cells_;
    const std::vector<Value> infos = random_values(random_, type_.traits, op_, kCells);
    std::vector<Value> guesses = before;
    for (int i = 0; i < kCells; i++) {
      if (i % 2 == 0)
        cells_[i] = infos[i];
      else  // wrong only in its highest byte
        guesses[i].first ^= int64_t{1} << 8 * (type_.traits.extent - 1);
    }
    const Bytes origin = image(type_.traits, infos, kOriginFill);
    const Bytes guess = image(type_.traits, guesses, kOriginFill);
    Bytes result(origin.size(), kResultFill);
    for (int at = 0; at < kCells * type_.traits.extent; at += type_.traits.extent)
      MPI_Compare_and_swap(&origin[at], &guess[at], &result[at], type_.handle, right, start_ + at,
                           win_);
    MPI_Win_flush(right, win_);
    compare(result, before, kResultFill, "compare-and-swap");
  }

  void check_window() {
    const int size = kCells * type_.traits.extent;
    Bytes bytes(size);
    MPI_Get(bytes.data(), size, MPI_BYTE, right, start_, size, MPI_BYTE, win_);
    MPI_Win_flush(right, win_);
    compare(bytes, cells_, kWindowFill, "window");
  }

 private:
  const std::vector<Value>& apply(const std::vector<Value>& operands) {
    for (int i = 0; i < kCells; i++) cells_[i] = reduce(type_.traits, op_, cells_[i], operands[i]);
    return cells_;
  }

  void compare(Bytes& bytes, const std::vector<Value>& values, std::byte fill, const char* what) {
    const Traits& type = type_.traits;
    int wrong = 0;
    for (int i = 0; i < kCells; i++) {
      wrong += type.load(&bytes[i * type.extent]) != values[i];
      blank(type, &bytes[i * type.extent], fill);
    }
    const int op = static_cast<int>(op_);
    expect(wrong, 0, "wrong values of %s, op %d, %s", type.name, op, what);
    expect(std::count(bytes.begin(), bytes.end(), fill), bytes.size(),
           "intact bytes of %s, op %d, %s", type.name, op, what);
  }

  MPI_Win win_;
  MPI_Aint start_;
  const Type& type_;
  Op op_;
  Random& random_;
  std::vector<Value> cells_;
};

template <int kMisalignment>
void every_op_on_every_type() {
  window remote = open_window(kCells * 32 + kMisalignment);
  Random random(rank);
  MPI_Win_lock(MPI_LOCK_SHARED, right, 0, remote.win);
  for (Type& type : predefined_types()) {
    int bytes = 0;  // an optional type may be null, or declared and empty
    if (type.handle != MPI_DATATYPE_NULL) MPI_Type_size(type.handle, &bytes);
    if (bytes == 0) continue;
    const bool swappable = type.traits.family <= Family::kBool && !type.ops.empty();
    type.ops.insert(type.ops.end(), {Op::kReplace, Op::kNoOp});
    for (const Op op : type.ops) {
      Trial trial(remote, type, op, kMisalignment, random);
      trial.accumulate_in_every_way();
      if (swappable && op == Op::kReplace) trial.compare_and_swap();
      trial.check_window();
    }
  }
  MPI_Win_unlock(right, remote.win);
  close_window(&remote);
}

}  // namespace

int main(int argc, char** argv) {
  static const scenario scenarios[] = {{"aligned", every_op_on_every_type<0>},
                                       {"misaligned", every_op_on_every_type<3>},
                                       {nullptr, nullptr}};
  return run_scenarios(argc, argv, scenarios);
}
