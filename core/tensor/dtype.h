// The table of element types.
#ifndef TENSORWELL_CORE_TENSOR_DTYPE_H_
#define TENSORWELL_CORE_TENSOR_DTYPE_H_

#include <string>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorwell/v1/tensor.pb.h"

namespace tensorwell {

using DType = v1::DType;

// A row of the table. Conversions, ranges and names in files all follow from
// it, so other code asks the row and does not test which dtype it has.
struct DTypeInfo {
  // Each is one bit, so that a set of kinds is their sum.
  enum Kind {
    kBool = 1,
    kSigned = 2,
    kUnsigned = 4,
    kFloat = 8,
    kComplex = 16
  };

  // Which codes of a float stand for no finite number.
  enum NonFinite {
    kNone,
    kIeee,             // The highest exponent holds the infinities and NaNs.
    kNanAllOnes,       // NaN alone, as the highest code of either sign ("fn").
    kNanNegativeZero,  // NaN alone, in the place of -0 ("fnuz").
  };

  DType dtype;             // Its number in the API, and in ONNX.
  absl::string_view name;  // As on the command line: "bfloat16".
  Kind kind;
  // Of an element. One of fewer than 8 lies in the low bits of a byte of its
  // own, whose other bits are 0; only some file formats pack it.
  int bits;

  // Its names in files; empty where the format lacks it.
  absl::string_view npy_code;  // Without the byte order: "f4".
  absl::string_view safetensors_name;

  // Floats only.
  int mantissa_bits = 0;  // Stored bits, without the leading one.
  int min_exponent = 0;   // The smallest normal value is 2^min_exponent.
  double max_finite = 0;
  NonFinite non_finite = kNone;

  // Complex only: the float dtype of the real part and of the imaginary one.
  DType part = v1::DTYPE_UNSPECIFIED;

  // These follow from the above.
  int size = (bits + 7) / 8;  // Bytes per element, in memory and on the wire.
  bool has_infinity = non_finite == kIeee;

  bool is_float() const { return kind == kFloat; }
  bool is_integer() const { return kind == kSigned || kind == kUnsigned; }
  bool is_real() const { return kind != kComplex; }

  // Numbers in an element: 2 if it is complex.
  int parts() const { return is_real() ? 1 : 2; }

  // A float that is all exponent holds powers of two: it has no sign, no zero
  // and no subnormals.
  bool is_exponent_only() const { return is_float() && mantissa_bits == 0; }

  // Floats only: the lowest finite value, and the lowest above 0.
  double min_finite() const;
  double min_positive() const;

  // Integers and bool only.
  absl::int128 min_integer() const;
  absl::int128 max_integer() const;
};

absl::Span<const DTypeInfo> AllDTypes();

// Null for DTYPE_UNSPECIFIED and for numbers that name no dtype.
const DTypeInfo* FindDType(int number);

// `dtype` must be one that FindDType knows.
const DTypeInfo& InfoOf(DType dtype);

// The dtype of the parts of a complex dtype. Any other is its own.
const DTypeInfo& PartOf(const DTypeInfo& type);

// The names of all dtypes, with commas between them.
std::string DTypeNames();

// Reads a dtype's name in any letter case.
absl::StatusOr<DType> ParseDType(absl::string_view name);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_DTYPE_H_
