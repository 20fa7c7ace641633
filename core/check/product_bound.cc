#include "core/check/product_bound.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/tensor/element.h"

namespace tensorwell::check {
namespace {

// Independent errors add up to about sqrt(K) / 4 roundings of the sum of the
// magnitudes, at most. This is 16 times that, which leaves room for a kernel
// that truncates.
constexpr double kRoundingsPerRoot = 4;

int MantissaBitsOf(v1::CheckOptions::Precision precision) {
  return precision == v1::CheckOptions::BFLOAT16 ? 7 : 10;
}

bool HoldsSums(const DTypeInfo& type) {
  return type.is_integer() || (type.is_float() && !type.is_exponent_only());
}

long double HalfUlpOfOne(const DTypeInfo& type) {
  return type.is_float() ? std::ldexp(0.5L, -type.mantissa_bits) : 0;
}

long double HalfLeastStep(const DTypeInfo& type) {
  return type.is_float() ? 0.5L * type.min_positive() : 0.5L;
}

}  // namespace

absl::StatusOr<ProductBound> ProductBound::Create(
    const DTypeInfo& a, const DTypeInfo& b, int64_t depth, const DTypeInfo& out,
    const v1::CheckOptions& options) {
  const DTypeInfo& accumulator = InfoOf(options.accumulate());
  if (!HoldsSums(accumulator)) {
    return Invalid("accumulate (", accumulator.name,
                   ") cannot hold a sum; give a dtype such as float32");
  }
  if (!HoldsSums(out)) {
    return Invalid("the tensor is ", out.name, ", which cannot hold a product");
  }
  const bool cuts_inputs =
      options.input_precision() != v1::CheckOptions::PRECISION_UNSPECIFIED;
  if (accumulator.is_integer() &&
      (a.is_float() || b.is_float() || cuts_inputs)) {
    return Invalid("accumulate (", accumulator.name,
                   ") cannot hold products of floats; give a float dtype");
  }
  ProductBound bound;
  bound.a_ = &a;
  bound.b_ = &b;
  bound.out_ = &out;
  bound.accumulator_ = &accumulator;
  bound.depth_ = depth;
  // The bfloat16 instructions of x86 flush, whatever a kernel asks.
  const bool has_bfloat16 =
      std::ranges::any_of(
          std::array{&a, &b, &out, &accumulator},
          [](const DTypeInfo* type) { return IsUpperHalfOfFloat32(*type); }) ||
      options.input_precision() == v1::CheckOptions::BFLOAT16;
  const bool is_likely_to_flush =
      has_bfloat16 && accumulator.min_exponent == FLT_MIN_EXP - 1;
  bound.allowances_ = {options.proven(), options.has_flush_to_zero()
                                             ? options.flush_to_zero()
                                             : is_likely_to_flush};
  bound.input_precision_ = options.input_precision();
  bound.out_unit_ = HalfUlpOfOne(out);
  bound.out_floor_ = HalfLeastStep(out);
  bound.accumulator_unit_ = HalfUlpOfOne(accumulator);
  bound.accumulator_floor_ = HalfLeastStep(accumulator);
  bound.least_normal_ = std::ldexp(1, accumulator.min_exponent);
  if (cuts_inputs) {
    bound.input_ulp_ =
        std::ldexp(1, -MantissaBitsOf(options.input_precision()));
  }
  const auto k = static_cast<double>(depth);
  bound.root_of_depth_ = std::sqrt(k);
  // In a sum so long that a term is about an ulp of it, the errors can all have
  // the same sign.
  const bool may_stall = k * bound.accumulator_unit_ >= 0.5;
  bound.likely_roundings_ =
      may_stall ? k : std::min(k, kRoundingsPerRoot * bound.root_of_depth_);
  return bound;
}

ProductBound::InputError ProductBound::InputErrorOf(const Terms::Line& line,
                                                    const DTypeInfo& type,
                                                    bool flush_to_zero) const {
  InputError error;
  if (input_ulp_ > 0) {
    const bool has_room =
        (type.is_float() &&
         type.mantissa_bits <= MantissaBitsOf(input_precision_)) ||
        line.largest * input_ulp_ < 2 * line.quantum;
    // A whole ulp, since tensor cores truncate.
    if (!has_room) error.relative = input_ulp_;
    const double least_step = input_ulp_ * FLT_MIN;
    if (line.quantum < least_step) error.absolute = least_step;
  }
  if (flush_to_zero && line.quantum < least_normal_) {
    error.absolute += least_normal_;
  }
  return error;
}

bool ProductBound::IsExact(const Terms& terms) const {
  if (accumulator_->is_integer()) return true;
  const bool flushes = allowances_.flush_to_zero;
  const InputError a = InputErrorOf(terms.a, *a_, flushes);
  const InputError b = InputErrorOf(terms.b, *b_, flushes);
  // Each partial sum is a multiple of this, and no larger than the magnitude.
  const long double step =
      static_cast<long double>(terms.a.quantum) * terms.b.quantum;
  return terms.magnitude * accumulator_unit_ < step &&
         step >= (flushes ? least_normal_ : 2 * accumulator_floor_) &&
         !MayOverflow(terms) &&
         a.relative + a.absolute + b.relative + b.absolute == 0;
}

bool ProductBound::MayOverflow(const Terms& terms) const {
  return !(terms.magnitude <=
           (accumulator_->is_float()
                ? accumulator_->max_finite
                : static_cast<double>(accumulator_->max_integer())));
}

long double ProductBound::RoundedAmount(const Terms& terms,
                                        long double from_inputs,
                                        Allowances allowances) const {
  const auto k = static_cast<long double>(depth_);
  const long double magnitude = terms.magnitude + from_inputs;
  if (allowances.proven) return k * magnitude;
  if (!allowances.terms_repeat) return likely_roundings_ * magnitude;
  // In any order, the products and the partial sums hold at most K (K + 3) / 2
  // terms between them. For equal terms that halves the proven bound.
  const long double all_rounded =
      k * (k + 3) / 2 * terms.a.largest * terms.b.largest + k * from_inputs;
  return std::clamp(all_rounded * (1 + k * accumulator_unit_),
                    likely_roundings_ * magnitude, k * magnitude);
}

long double ProductBound::Of(long double actual, long double exact,
                             const Terms& terms, Allowances allowances) const {
  const auto k = static_cast<double>(depth_);
  long double from_inputs = 0;
  if (input_ulp_ > 0 || allowances.flush_to_zero) {
    const InputError a = InputErrorOf(terms.a, *a_, allowances.flush_to_zero);
    const InputError b = InputErrorOf(terms.b, *b_, allowances.flush_to_zero);
    from_inputs =
        (a.relative + b.relative + a.relative * b.relative) * terms.magnitude;
    // The magnitudes of a line add up to at most sqrt(K) times its norm.
    if (a.absolute > 0)
      from_inputs += a.absolute * root_of_depth_ * terms.b.norm;
    if (b.absolute > 0)
      from_inputs += b.absolute * root_of_depth_ * terms.a.norm;
  }
  const long double from_rounding =
      accumulator_unit_ * RoundedAmount(terms, from_inputs, allowances);
  long double from_underflow = k * accumulator_floor_;
  if (allowances.flush_to_zero) {
    // Each flush drops some of the terms, which no later one can drop again.
    // The sum rises only by the loss of negative terms, and falls only by that
    // of positive ones.
    const long double droppable =
        std::max(0.0L, terms.magnitude + (actual > exact ? -exact : exact)) / 2;
    from_underflow +=
        std::min<long double>(k * least_normal_, droppable + from_inputs);
  }
  const long double before_storing =
      from_inputs + from_rounding + from_underflow;
  if (!std::isfinite(before_storing)) return INFINITY;
  return before_storing + out_unit_ * (std::abs(exact) + before_storing) +
         out_floor_;
}

std::string ProductBound::Rule() const {
  std::string rule = absl::StrCat(
      allowances_.proven ? "the worst rounding of " : "the rounding of ",
      depth_, depth_ == 1 ? " term in " : " terms in ", accumulator_->name,
      ", and of their sum to ", out_->name);
  if (input_ulp_ > 0) {
    absl::StrAppend(&rule, "; inputs cut to ",
                    absl::AsciiStrToLower(
                        v1::CheckOptions::Precision_Name(input_precision_)));
  }
  if (allowances_.flush_to_zero) rule += "; subnormals flushed to zero";
  return rule;
}

}  // namespace tensorwell::check
