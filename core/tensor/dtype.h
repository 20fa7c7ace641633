// The table of element types.
#ifndef TENSORWELL_CORE_TENSOR_DTYPE_H_
#define TENSORWELL_CORE_TENSOR_DTYPE_H_

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensorwell/v1/tensor.pb.h"

namespace tensorwell {

using DType = v1::DType;

struct DTypeInfo {
  enum Kind { kBool, kSigned, kUnsigned, kFloat };

  DType dtype;
  absl::string_view name;  // As on the command line: "bfloat16".
  int size;                // Bytes per element.
  Kind kind;

  // Floats only.
  int mantissa_bits = 0;  // Stored bits, without the leading one.
  int min_exponent = 0;   // The smallest normal value is 2^min_exponent.
  double max_finite = 0;
  bool has_infinity = false;

  bool is_float() const { return kind == kFloat; }

  // Integers and bool only.
  absl::int128 min_integer() const;
  absl::int128 max_integer() const;
};

absl::Span<const DTypeInfo> AllDTypes();

// Null for DTYPE_UNSPECIFIED and for numbers that name no dtype.
const DTypeInfo* FindDType(int number);

// `dtype` must be one that FindDType knows.
const DTypeInfo& InfoOf(DType dtype);

// Reads a dtype's name in any letter case.
absl::StatusOr<DType> ParseDType(absl::string_view name);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_DTYPE_H_
