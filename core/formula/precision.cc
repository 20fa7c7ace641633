#include "core/formula/precision.h"

#include <algorithm>

#include "core/formula/refusal.h"

namespace tensorwell::formula {
namespace {

constexpr const Format* kFormats[] = {&kFloat32, &kTf32, &kFloat16, &kBfloat16};

const Format* FormatOf(v1::CheckOptions::Precision precision) {
  switch (precision) {
    case v1::CheckOptions::PRECISION_UNSPECIFIED:
      return nullptr;
    case v1::CheckOptions::TF32:
      return &kTf32;
    case v1::CheckOptions::FLOAT16:
      return &kFloat16;
    case v1::CheckOptions::BFLOAT16:
      return &kBfloat16;
    default:
      Refuse("input_precision must be TF32, FLOAT16 or BFLOAT16");
  }
}

}  // namespace

const Format* FormatOf(const DTypeInfo& type) {
  if (!type.is_float() || type.bits < 16 || type.bits > 32) return nullptr;
  if (type.bits == 32) return &kFloat32;
  return type.min_exponent == kFloat16.min_exponent ? &kFloat16 : &kBfloat16;
}

Formats FormatsHolding(const DTypeInfo& type) {
  Formats holding = 0;
  for (const Format* format : kFormats) {
    const bool holds =
        type.is_float() ? type.mantissa_bits <= format->mantissa_bits &&
                              type.min_exponent - type.mantissa_bits >=
                                  format->min_exponent - format->mantissa_bits
                        : type.bits <= format->mantissa_bits + 1;
    if (holds) holding |= format->bit;
  }
  return holding;
}

Formats FormatsHolding(double number) {
  if (number == 0 || !std::isfinite(number)) return kAllFormats;
  Formats holding = 0;
  for (const Format* format : kFormats) {
    const int exponent = std::max(std::ilogb(number), format->min_exponent);
    const double ulps = std::ldexp(number, format->mantissa_bits - exponent);
    if (ulps == std::trunc(ulps)) holding |= format->bit;
  }
  return holding;
}

Precision Precision::Of(const v1::CheckOptions& options,
                        absl::Span<const DTypeInfo* const> inputs,
                        bool all_float64) {
  if (options.proven() || options.ulps() != 0 || options.bit_exact()) {
    Refuse(
        "proven, ulps and bit_exact do not apply to a formula, whose allowance "
        "follows from its operators");
  }
  if (!v1::CheckOptions::Rounding_IsValid(options.rounding())) {
    Refuse("rounding must be FUSED, REFERENCE or EVERYWHERE");
  }
  Precision precision = {.is_float64 = all_float64,
                         .of_factors = FormatOf(options.input_precision()),
                         .flushes = options.flush_to_zero()};
  if (options.rounding() != v1::CheckOptions::ROUNDING_UNSPECIFIED) {
    precision.rounding = options.rounding();
  }
  if (options.accumulate() != v1::DTYPE_UNSPECIFIED) {
    const DTypeInfo* type = FindDType(options.accumulate());
    if (type == nullptr || !type->is_float() || type->bits < 16) {
      Refuse("accumulate must be float16, bfloat16, float32 or float64");
    }
    precision.is_float64 = type->bits == 64;
    if (type->bits == 16) precision.adder = {FormatOf(*type)->rounding()};
  }
  for (const DTypeInfo* type : inputs) {
    if (type->is_float() && type->bits == 16 &&
        precision.narrow != &kBfloat16) {
      precision.narrow = FormatOf(*type);
    }
  }
  return precision;
}

}  // namespace tensorwell::formula
