#include "core/fill/basic/multiples.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/base/status.h"
#include "core/fill/block_filler.h"
#include "core/fill/store.h"
#include "core/random/discrete.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// The whole numbers k for which k * step is allowed.
using Factors = Allowed<absl::int128>;

class MultiplesFiller final : public BlockFiller {
 public:
  MultiplesFiller(const FillContext& context, Factors factors, double step)
      : BlockFiller(context.type().size),
        type_(context.type()),
        words_(context.Open("uniform")),
        low_(absl::Int128Low64(factors.min)),
        span_(absl::Int128Low64(factors.max - factors.min)),
        step_(step) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> factors;
    UniformIntegers(*words_, 0, block, low_, span_, factors.data());
    if (!type_.is_float()) {
      const auto step = static_cast<uint64_t>(step_);
      for (int i = 0; i < block.size; ++i) factors[i] *= step;
      return StoreIntegers(factors.first(block.size), type_, out);
    }
    BlockArray<double> values;
    for (int i = 0; i < block.size; ++i) {
      values[i] = static_cast<double>(static_cast<int64_t>(factors[i])) * step_;
    }
    Rounder(type_).Store(values.first(block.size), out);
  }

  const DTypeInfo& type_;
  std::unique_ptr<const WordSource> words_;
  uint64_t low_;
  uint64_t span_;
  double step_;
};

Factors FactorsWithin(Allowed<absl::int128> range, absl::int128 step) {
  // Division rounds toward 0, which is outward for one bound at most.
  return {range.min / step + int{range.min % step > 0},
          range.max / step - int{range.max % step < 0}};
}

absl::StatusOr<Factors> IntegerFactors(const Interval& interval, double step,
                                       const DTypeInfo& type) {
  if (step != std::trunc(step) || step >= 0x1p64) {
    return Invalid("step (", Number::Plain(step).ToString(),
                   ") must be a whole number below 2^64, as ", type.name,
                   " needs");
  }
  TW_ASSIGN_OR_RETURN(const auto allowed, AllowedIntegers(interval, type));
  return FactorsWithin(allowed, static_cast<absl::int128>(step));
}

absl::StatusOr<Factors> FloatFactors(const Interval& interval, double step,
                                     const DTypeInfo& type) {
  TW_ASSIGN_OR_RETURN(const auto allowed,
                      AllowedFloats(interval, InfoOf(v1::FLOAT64)));
  // The step is odd * 2^exponent. In units of 2^exponent, all is whole numbers.
  int exponent = 0;
  auto odd = static_cast<uint64_t>(std::frexp(step, &exponent) * 0x1p53);
  exponent += std::countr_zero(odd) - 53;
  odd >>= std::countr_zero(odd);
  // A bound next to 0 may underflow, and must stay on its side of 0.
  double low = std::ceil(std::ldexp(allowed.min, -exponent));
  if (low == 0 && allowed.min > 0) low = 1;
  double high = std::floor(std::ldexp(allowed.max, -exponent));
  if (high == 0 && allowed.max < 0) high = -1;

  const auto refusal = [&] {
    return Invalid(type.name, " cannot hold every multiple of step (",
                   Number::Plain(step).ToString(),
                   ") in the interval; narrow it, or use a wider dtype or a "
                   "larger power of two as the step");
  };
  if (std::max(-low, high) >= 0x1p62) return refusal();
  const Factors factors = FactorsWithin(
      {static_cast<int64_t>(low), static_cast<int64_t>(high)}, odd);
  // The odd factor of the largest size needs the most bits. It is one of these.
  for (const absl::int128 factor :
       {factors.min, factors.min + 1, factors.max - 1, factors.max}) {
    if (factor < factors.min || factor > factors.max) continue;
    const auto units = static_cast<int64_t>(factor * odd);
    const double value = std::ldexp(static_cast<double>(units), exponent);
    if (static_cast<int64_t>(static_cast<double>(units)) != units ||
        RoundToFloat(value, type) != value) {
      return refusal();
    }
  }
  return factors;
}

}  // namespace

absl::StatusOr<FillerPtr> MakeUniformMultiples(const Interval& interval,
                                               double step,
                                               const FillContext& context) {
  TW_RETURN_IF_ERROR(CheckFinite("step", step));
  const std::string shown = Number::Plain(step).ToString();
  if (step <= 0) return Invalid("step (", shown, ") must be above 0");
  const DTypeInfo& type = context.type();
  TW_ASSIGN_OR_RETURN(const Factors factors,
                      type.is_float() ? FloatFactors(interval, step, type)
                                      : IntegerFactors(interval, step, type));
  if (factors.min > factors.max) {
    return Invalid("no multiple of step (", shown, ") lies in the interval");
  }
  return std::make_shared<MultiplesFiller>(context, factors, step);
}

}  // namespace tensorwell
