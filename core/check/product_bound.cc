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

bool HoldsSums(const DTypeInfo& type) {
  return type.is_integer() || (type.is_float() && !type.is_exponent_only());
}

double HalfUlpOfOne(const DTypeInfo& type) {
  return type.is_float() ? std::ldexp(0.5, -type.mantissa_bits) : 0;
}

long double HalfLeastStep(const DTypeInfo& type) {
  return type.is_float() ? 0.5L * type.min_positive() : 0.5L;
}

// Null for a kernel that has no float of 16 bits or fewer. One with only 8-bit
// floats keeps its partial sums in 16 bits all the same.
const DTypeInfo* NarrowDTypeOf(const ProductKernel& kernel) {
  const DTypeInfo* narrow = nullptr;
  for (const DTypeInfo* type : {kernel.out, kernel.a.type, kernel.b.type}) {
    if (!type->is_float() || type->bits > 16) continue;
    if (type->bits == 16) return type;
    narrow = &InfoOf(v1::BFLOAT16);
  }
  return narrow;
}

double LeastNormalOf(const OperandFormat& format) {
  return format.type->is_float() && !format.is_scaled
             ? std::ldexp(1, format.type->min_exponent)
             : 0;
}

// The most that losing parts of terms can move a sum towards `actual`. It rises
// only by the loss of negative terms, and falls only by that of positive ones.
long double Losable(long double actual, long double exact, const Terms& terms) {
  return std::max(0.0L, terms.magnitude + (actual > exact ? -exact : exact)) /
         2;
}

}  // namespace

absl::StatusOr<ProductBound> ProductBound::Create(
    const ProductKernel& kernel, const v1::CheckOptions& options) {
  const DTypeInfo& accumulator = InfoOf(options.accumulate());
  const DTypeInfo& a = *kernel.a.type;
  const DTypeInfo& b = *kernel.b.type;
  const DTypeInfo& out = *kernel.out;
  if (!HoldsSums(accumulator)) {
    return Invalid("accumulate (", accumulator.name,
                   ") cannot hold a sum; give a dtype such as float32");
  }
  if (!HoldsSums(out)) {
    return Invalid("the tensor is ", out.name, ", which cannot hold a product");
  }
  const v1::CheckOptions::Precision precision = options.input_precision();
  const bool cuts_inputs = precision != v1::CheckOptions::PRECISION_UNSPECIFIED;
  if (accumulator.is_integer() && cuts_inputs) {
    return Invalid("input_precision needs a float dtype for accumulate, not ",
                   accumulator.name);
  }
  ProductBound bound;
  bound.kernel_ = kernel;
  bound.accumulator_ = &accumulator;
  bound.is_proven_ = options.proven();
  bound.input_precision_ = precision;
  bound.out_unit_ = HalfUlpOfOne(out);
  bound.out_floor_ = HalfLeastStep(out);
  bound.sum_floor_ = HalfLeastStep(accumulator);
  bound.least_normal_ = std::ldexp(1, accumulator.min_exponent);

  // The bfloat16 instructions of x86 flush, whatever a kernel asks.
  const bool has_bfloat16 =
      std::ranges::any_of(
          std::array{&a, &b, &out, &accumulator},
          [](const DTypeInfo* type) { return IsUpperHalfOfFloat32(*type); }) ||
      precision == v1::CheckOptions::BFLOAT16;
  bound.flushes_ =
      options.has_flush_to_zero()
          ? options.flush_to_zero()
          : has_bfloat16 && accumulator.min_exponent == FLT_MIN_EXP - 1;

  if (accumulator.is_float() && accumulator.bits <= 32) {
    bound.adder_ = AdderFor(a, b);
    if (cuts_inputs && bound.adder_.truncation == 0) {
      bound.adder_ = kTensorCoreAdder;
    }
  }
  bound.adder_.rounding = HalfUlpOfOne(accumulator);
  if (bound.adder_.truncation > 0) {
    bound.least_normal_a_ = LeastNormalOf(kernel.a);
    bound.least_normal_b_ = LeastNormalOf(kernel.b);
  }

  if (cuts_inputs) {
    const int bits = precision == v1::CheckOptions::BFLOAT16
                         ? kBfloat16MantissaBits
                         : kTf32MantissaBits;
    const DTypeInfo& range = InfoOf(
        precision == v1::CheckOptions::FLOAT16 ? v1::FLOAT16 : v1::FLOAT32);
    bound.input_mantissa_bits_ = bits;
    bound.input_ulp_ = std::ldexp(1, -bits);
    bound.input_least_step_ = std::ldexp(1, range.min_exponent - bits);
  }
  if (options.rounding() == v1::CheckOptions::EVERYWHERE) {
    bound.partial_sums_ = NarrowDTypeOf(kernel);
  }
  if (const DTypeInfo* narrow = bound.partial_sums_) {
    bound.partial_sum_unit_ = HalfUlpOfOne(*narrow);
    bound.sum_floor_ = std::max(bound.sum_floor_, HalfLeastStep(*narrow));
  }
  return bound;
}

ProductBound::InputError ProductBound::InputErrorOf(
    const Terms::Line& line, const OperandFormat& format) const {
  InputError error;
  if (input_ulp_ > 0) {
    const bool has_room =
        (format.type->is_float() && !format.is_scaled &&
         format.type->mantissa_bits <= input_mantissa_bits_) ||
        line.largest * input_ulp_ < 2 * line.quantum;
    // A whole ulp, since tensor cores truncate.
    if (!has_room) error.relative = input_ulp_;
    if (line.quantum < input_least_step_) error.absolute = input_least_step_;
  }
  if (flushes_ && line.quantum < least_normal_) error.absolute += least_normal_;
  return error;
}

double ProductBound::ApparentSubnormalTerm(const Terms& terms) const {
  if (terms.magnitude == 0) return 0;
  return std::max(
      terms.a.quantum < least_normal_a_ ? least_normal_a_ * terms.b.largest : 0,
      terms.b.quantum < least_normal_b_ ? least_normal_b_ * terms.a.largest
                                        : 0);
}

bool ProductBound::IsExact(const Terms& terms) const {
  if (accumulator_->is_integer() && partial_sums_ == nullptr) return true;
  // Each partial sum is a multiple of this, and no larger than the magnitude.
  const long double step =
      static_cast<long double>(terms.a.quantum) * terms.b.quantum;
  const long double unit =
      std::max({adder_.rounding, adder_.truncation, partial_sum_unit_});
  if (!(unit * std::max(terms.magnitude, ApparentSubnormalTerm(terms)) <
        step)) {
    return false;
  }
  const InputError a = InputErrorOf(terms.a, kernel_.a);
  const InputError b = InputErrorOf(terms.b, kernel_.b);
  return step >= 2 * sum_floor_ && (!flushes_ || step >= least_normal_) &&
         !MayOverflow(terms) &&
         a.relative + a.absolute + b.relative + b.absolute == 0;
}

bool ProductBound::MayOverflow(const Terms& terms) const {
  return !(terms.magnitude <=
           (accumulator_->is_float()
                ? accumulator_->max_finite
                : static_cast<double>(accumulator_->max_integer())));
}

ProductBound::Losses ProductBound::WorstLosses(const Terms& terms) const {
  const auto k = static_cast<double>(kernel_.depth);
  Losses losses;
  if (input_ulp_ > 0 || flushes_) {
    const InputError a = InputErrorOf(terms.a, kernel_.a);
    const InputError b = InputErrorOf(terms.b, kernel_.b);
    losses.inputs = (a.relative + b.relative + a.relative * b.relative) *
                    static_cast<long double>(terms.magnitude);
    // The magnitudes of a line add up to at most sqrt(K) times its norm.
    for (const auto& [error, other] :
         {std::pair(a, terms.b), std::pair(b, terms.a)}) {
      if (error.absolute == 0) continue;
      losses.tiny_inputs += 1.0L * error.absolute * std::sqrt(k) * other.norm;
    }
  }
  const long double added = losses.inputs + losses.tiny_inputs;
  const long double magnitude = terms.magnitude + added;
  // In any order, the products and the partial sums hold at most K (K + 3) / 2
  // terms between them. For equal terms that halves K times the magnitude.
  const long double all_rounded =
      (k * (k + 3) / 2.0L * terms.a.largest * terms.b.largest + k * added) *
      (1 + k * adder_.rounding);
  losses.adding = adder_.rounding * std::min(k * magnitude, all_rounded);
  if (adder_.truncation > 0) {
    // Each term is cut once, and the running sum twice for a block of 4 or
    // more.
    const double cuts = k + 2 * std::ceil(k / 4);
    losses.adding +=
        cuts * 2 * adder_.truncation *
        std::max<long double>(magnitude, ApparentSubnormalTerm(terms));
  }
  if (partial_sums_ != nullptr) {
    losses.splitting = k * partial_sum_unit_ * magnitude;
  }
  return losses;
}

long double ProductBound::Proven(long double actual, long double exact,
                                 const Terms& terms) const {
  return Total(actual, exact, terms, WorstLosses(terms));
}

long double ProductBound::Likely(long double actual, long double exact,
                                 const Terms& terms,
                                 const TermProfile& profile) const {
  Losses losses = WorstLosses(terms);
  const auto lower = [&terms](long double& loss, double share) {
    // A NaN, from a magnitude that overflows, leaves the loss as it is.
    loss = std::min(loss, static_cast<long double>(share) * terms.magnitude);
  };
  SumProfile sum = profile.sum;
  if (losses.inputs > 0) {
    // Cutting shrinks the terms by a common factor, and scatters them around
    // it. With few distinct inputs, each piece of the sum has a factor of its
    // own.
    const double shrunk = std::max(
        static_cast<double>(std::abs(exact)) / terms.magnitude,
        sum.peak * std::min(1.0, 2 * std::sqrt(profile.repeated_factors)));
    const double a = InputErrorOf(terms.a, kernel_.a).relative;
    const double b = InputErrorOf(terms.b, kernel_.b).relative;
    lower(losses.inputs,
          (a + b) * shrunk +
              kDeviations * std::sqrt((a * a + b * b) / 12 * sum.squares) +
              (input_mantissa_bits_ == kTf32MantissaBits
                   ? profile.drift_in_tf32
                   : profile.drift_in_bfloat16));
  }
  if (partial_sums_ != nullptr) {
    lower(losses.splitting,
          kDeviations * SplitSumError(sum, partial_sum_unit_));
  }
  if (adder_.truncation > 0) {
    sum.peak =
        std::max(sum.peak, ApparentSubnormalTerm(terms) / terms.magnitude);
  }
  double one_signed = OneSignedError(sum, adder_);
  if (adder_.truncation > 0) {
    // Truncation only takes from the terms, where rounding may also add.
    one_signed = std::min(
        one_signed, OneSignedError(sum, {.rounding = adder_.rounding}) +
                        static_cast<double>(Losable(actual, exact, terms) /
                                            terms.magnitude));
  }
  lower(losses.adding, kDeviations * RandomError(sum, adder_) + one_signed);
  return Total(actual, exact, terms, losses);
}

double ProductBound::AtLeast(double exact, const Terms& terms) const {
  const auto k = static_cast<double>(kernel_.depth);
  const SumProfile mildest =
      TermProfile::Mildest(kernel_.depth, exact / terms.magnitude).sum;
  const double share = std::min(kDeviations * RandomError(mildest, adder_),
                                k / 2 * adder_.rounding);
  return share * terms.magnitude +
         static_cast<double>(out_unit_) * std::abs(exact);
}

ProductBound::Screen ProductBound::screen() const {
  return {.per_magnitude = AtLeast(0, {.a = {}, .b = {}, .magnitude = 1}),
          .per_sum = static_cast<double>(out_unit_),
          .rounding = adder_.rounding};
}

long double ProductBound::Total(long double actual, long double exact,
                                const Terms& terms,
                                const Losses& losses) const {
  const auto k = static_cast<long double>(kernel_.depth);
  const long double from_inputs = losses.inputs + losses.tiny_inputs;
  long double from_underflow = k * sum_floor_;
  if (flushes_) {
    // Each flush drops some of the terms, which no later one can drop again.
    from_underflow += std::min(k * least_normal_,
                               Losable(actual, exact, terms) + from_inputs);
  }
  const long double before_storing =
      from_inputs + losses.adding + losses.splitting + from_underflow;
  if (!std::isfinite(terms.magnitude) || !std::isfinite(before_storing)) {
    return INFINITY;
  }
  return before_storing + out_unit_ * (std::abs(exact) + before_storing) +
         out_floor_;
}

std::string ProductBound::Rule() const {
  const int64_t depth = kernel_.depth;
  std::string rule =
      absl::StrCat(is_proven_ ? "the worst rounding of " : "the rounding of ",
                   depth, depth == 1 ? " term in " : " terms in ",
                   accumulator_->name, ", and of their sum to ", out().name);
  if (input_ulp_ > 0) {
    absl::StrAppend(&rule, "; inputs cut to ",
                    absl::AsciiStrToLower(
                        v1::CheckOptions::Precision_Name(input_precision_)));
  }
  if (adder_.truncation > 0) {
    absl::StrAppend(&rule, "; tensor cores that truncate to ",
                    -std::ilogb(adder_.truncation), " bits");
  }
  if (partial_sums_ != nullptr) {
    absl::StrAppend(&rule, "; partial sums in ", partial_sums_->name);
  }
  if (flushes_) rule += "; subnormals flushed to zero";
  return rule;
}

}  // namespace tensorwell::check
