// How precisely a correct kernel computes.
#ifndef TENSORWELL_CORE_FORMULA_PRECISION_H_
#define TENSORWELL_CORE_FORMULA_PRECISION_H_

#include <cmath>
#include <cstdint>

#include "core/check/sum_model.h"
#include "core/tensor/dtype.h"
#include "tensorwell/v1/check.pb.h"

namespace tensorwell::formula {

// A set of formats, as the sum of their bits.
using Formats = uint8_t;

// A floating-point format that a kernel may round to on its way.
struct Format {
  // Half an ulp of 1.
  double rounding() const { return std::ldexp(0.5, -mantissa_bits); }

  Formats bit;
  int mantissa_bits;
  int min_exponent;
};

inline constexpr Format kFloat32 = {1, 23, -126};
inline constexpr Format kTf32 = {2, 10, -126};
inline constexpr Format kFloat16 = {4, 10, -14};
inline constexpr Format kBfloat16 = {8, 7, -126};
inline constexpr Formats kAllFormats = 15;

// Null unless it is a float of 16 or 32 bits.
const Format* FormatOf(const DTypeInfo& type);

// The formats that hold every value of a dtype, or one number.
Formats FormatsHolding(const DTypeInfo& type);
Formats FormatsHolding(double number);

struct Precision {
  // What the options allow a kernel whose float inputs have the dtypes
  // `inputs`. It computes in float64 if `all_float64`, unless the options say.
  static Precision Of(const v1::CheckOptions& options,
                      absl::Span<const DTypeInfo* const> inputs,
                      bool all_float64);

  // Deviations are always sampled with float32's errors. Times this, they are
  // the kernel's. For float64 it also covers the evaluation's own error.
  double scale() const { return is_float64 ? 0x1p-28 : 1; }

  // The coarsest format in which a kernel may store values on their way to a
  // result of `type`, as PyTorch's own do in a few operators. Null for float64.
  const Format* StoredFormat(const DTypeInfo& type) const {
    const bool is_fused = rounding == v1::CheckOptions::FUSED;
    return is_fused && type.bits == 16 ? &kFloat32 : FormatOf(type);
  }

  bool is_float64 = false;
  // What adds up a plain sum.
  check::Adder adder = check::kFloat32Adder;
  v1::CheckOptions::Rounding rounding = v1::CheckOptions::REFERENCE;
  // The coarsest 16-bit format among the inputs, or null.
  const Format* narrow = nullptr;
  // What the operands of matrix products are cut to, or null.
  const Format* of_factors = nullptr;
  // Subnormal inputs and results may be taken for 0.
  bool flushes = false;
};

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_PRECISION_H_
