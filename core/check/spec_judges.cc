#include "core/check/spec_judges.h"

#include <algorithm>

#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/fill/product/product.h"
#include "core/tensor/element.h"

namespace tensorwell::check {

int64_t SpecJudge::StripeElements(int64_t row_length) const {
  constexpr int64_t kElements = 1 << 16;
  return expected_.filler->StripeElements(row_length)
      .value_or(std::max(kElements, expected_.grain_size));
}

int64_t SpecJudge::WorkingBytes(int64_t count) const {
  return count * (expected_.type->size + int64_t{sizeof(Outcome)}) +
         expected_.WorkingBytes(count);
}

double SpecJudge::SecondsFor(int64_t count) const {
  constexpr double kSecondsToCompare = 20e-9;
  return (expected_.grain_size > 1 ? kSecondsOfGrain : expected_.cost.per_run) +
         static_cast<double>(count) *
             (expected_.cost.per_element + kSecondsToCompare);
}

long double LoadNumber(const std::byte* element, const DTypeInfo& type) {
  if (type.is_float()) return DecodeFloat(LoadBits(element, type), type);
  return static_cast<long double>(LoadInteger(element, type));
}

absl::StatusOr<std::unique_ptr<Judge>> JudgeAgainstSpec(
    ShapeView shape, const DTypeInfo& type, const CompiledSpec& expected,
    const v1::CheckOptions& options) {
  const DefaultFloatEnvironment environment;
  if (shape != ShapeView(expected.shape)) {
    return Invalid("the tensor has shape ", FormatShape(shape),
                   ", but the spec has ", FormatShape(expected.shape));
  }
  const bool is_product = product::MultiplierOf(expected) != nullptr;
  const bool accumulates = options.accumulate() != v1::DTYPE_UNSPECIFIED;
  if (accumulates + (options.ulps() != 0) + options.bit_exact() > 1) {
    return Invalid("give only one of accumulate, ulps and bit_exact");
  }
  if (accumulates) {
    if (is_product) return NewProductJudge(expected, type, options);
    return Invalid(
        "accumulate needs the spec of a product, with no specials of its own; "
        "compare with any other exactly, or give ulps");
  }
  if (options.proven() || options.flush_to_zero() ||
      options.input_precision() != v1::CheckOptions::PRECISION_UNSPECIFIED ||
      options.rounding() != v1::CheckOptions::ROUNDING_UNSPECIFIED) {
    return Invalid(
        "proven, input_precision, rounding and flush_to_zero need accumulate: "
        "the dtype in which the kernel adds");
  }
  if (&type != expected.type) {
    return Invalid(
        "the tensor is ", type.name, ", but the spec is ", expected.type->name,
        is_product ? "; give accumulate, the dtype in which the kernel adds"
                   : "; give the spec that dtype, or convert it");
  }
  return NewUlpJudge(expected, options);
}

}  // namespace tensorwell::check
