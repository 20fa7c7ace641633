// Turns the parameters of fixed_sum into a feasible problem in integers.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/bounds.h"
#include "core/fill/rows.h"
#include "core/fill/sparse/strategies.h"
#include "core/fill/sparse/sum_fillers.h"

namespace tensorwell {
namespace {

// An absent float `max` lies at most this many mean distances above `min`. A
// value would pass that with a probability of e^-64.
constexpr int64_t kDefaultSpread = 64;

// For a whole number. One past 128 bits saturates, and is still infeasible.
absl::int128 ToInteger(double whole) {
  if (std::abs(whole) < 0x1p127) return static_cast<absl::int128>(whole);
  return whole > 0 ? absl::Int128Max() : -absl::Int128Max();
}

// The problem counts in steps of `grid`; `sum` is as the user gave it.
absl::Status CheckFeasible(const SumProblem& problem, const Number& sum,
                           const DTypeInfo& type, double grid) {
  const absl::int128 least = problem.size * problem.min;
  const absl::int128 most = problem.size * problem.max;
  if (least <= problem.sum && problem.sum <= most) return absl::OkStatus();

  const auto show = [&](absl::int128 steps) {
    return type.is_float() ? FormatDouble(static_cast<double>(steps) * grid)
                           : FormatInteger(steps);
  };
  const bool too_large = problem.sum > most;
  // The mean, rounded to the side of the bound that has to move.
  absl::int128 needed = problem.sum / problem.size;
  if (const absl::int128 rest = problem.sum % problem.size;
      too_large ? rest > 0 : rest < 0) {
    needed += too_large ? 1 : -1;
  }
  const bool fits =
      type.is_float()
          ? std::abs(sum.real()) / static_cast<double>(problem.size) <=
                    type.max_finite &&
                std::abs(sum.real() / grid) < 0x1p127
          : type.min_integer() <= needed && needed <= type.max_integer();
  const std::string move_bound =
      too_large ? absl::StrCat("raise max to ", show(needed), " or more, or ")
                : absl::StrCat("lower min to ", show(needed), " or less, or ");
  return Invalid(problem.size, " values of at ", too_large ? "most " : "least ",
                 show(too_large ? problem.max : problem.min), " cannot sum to ",
                 sum.ToString(), "; ", fits ? move_bound : "", "keep sum in [",
                 show(least), ", ", show(most), "]");
}

absl::StatusOr<FillerPtr> CompileIntegers(const FillContext& context,
                                          int64_t size, const Number& sum,
                                          const Interval& interval) {
  // A sum may lie outside the dtype, so the twins' own ranges decide.
  for (const DType twin : {v1::INT64, v1::UINT64}) {
    TW_RETURN_IF_ERROR(CheckUnrounded({"sum", sum}, InfoOf(twin)));
  }
  const DTypeInfo& type = context.type();
  if (sum.real() != std::trunc(sum.real())) {
    return Invalid("sum (", sum.ToString(), ") must be a whole number in ",
                   type.name, "; a float dtype takes fractions");
  }
  TW_ASSIGN_OR_RETURN(const auto allowed, AllowedIntegers(interval, type));
  const SumProblem problem = {size, sum.exact().value_or(ToInteger(sum.real())),
                              allowed.min, allowed.max};
  TW_RETURN_IF_ERROR(CheckFeasible(problem, sum, type, 1));
  return MakeSumFiller(context, problem);
}

// The dtype's ulp at the larger bound.
double GridOf(Allowed<double> allowed, const DTypeInfo& type) {
  const double larger = std::max({std::abs(allowed.min), std::abs(allowed.max),
                                  std::ldexp(1.0, type.min_exponent)});
  return std::ldexp(1.0, std::ilogb(larger) - type.mantissa_bits);
}

// The fewest steps of `grid` that reach `bound`. The quotient may underflow.
absl::int128 StepsToReach(double bound, double grid) {
  const double steps = std::ceil(bound / grid);
  return ToInteger(steps * grid < bound ? steps + 1 : steps);
}

absl::StatusOr<FillerPtr> CompileFloats(const FillContext& context,
                                        int64_t size, const Number& sum,
                                        const Interval& interval) {
  const DTypeInfo& type = context.type();
  TW_ASSIGN_OR_RETURN(const auto allowed, AllowedFloats(interval, type));
  const double grid = GridOf(allowed, type);

  // An exact twin is the nearest double plus a small remainder.
  const absl::int128 whole = ToInteger(sum.real());
  const auto remainder = static_cast<double>(
      static_cast<int>(sum.exact().value_or(whole) - whole));
  const double quotient = sum.real() / grid;
  double steps = std::nearbyint(quotient);
  if (remainder != 0 && std::abs(quotient - steps) == 0.5) {
    steps = quotient + std::copysign(0.5, remainder);
  }
  const double more_steps = std::nearbyint(remainder / grid);
  const SumProblem problem = {
      size,
      ToInteger(steps) +
          (std::abs(steps) < 0x1p126 ? ToInteger(more_steps) : 0),
      StepsToReach(allowed.min, grid), -StepsToReach(-allowed.max, grid)};
  TW_RETURN_IF_ERROR(CheckFeasible(problem, sum, type, grid));

  const Number rounded =
      more_steps == 0 ? Number::Plain(steps * grid)
                      : Number::Exact(whole + ToInteger(more_steps * grid));
  if (rounded.Compare(sum) != 0) {
    TW_RETURN_IF_ERROR(
        CheckFinite("sum, rounded to the grid,", rounded.real()));
    SetNumber(*context.spec().mutable_fixed_sum(), "sum", rounded);
    context.compiled.notes.push_back(
        absl::StrCat("sum ", sum.ToString(), " was rounded to ",
                     rounded.ToString(), ", a multiple of ", FormatDouble(grid),
                     " (the ulp of ", type.name, " at the larger bound)"));
  }
  return MakeSumFiller(context, problem, grid);
}

// Floats need a `max`, because it sets their grid.
absl::StatusOr<Parameter> ReadFloatMax(const FillContext& context, int64_t size,
                                       const Number& sum, const Number& min) {
  v1::FixedSum& params = *context.spec().mutable_fixed_sum();
  if (const std::optional<Number> given = GetNumber(params, "max")) {
    return Parameter{"max", *given};
  }
  const double largest = context.type().max_finite;
  const double low = std::clamp(min.real(), -largest, largest);
  const double mean = size == 0 ? low : sum.real() / static_cast<double>(size);
  if (mean < low) {
    return Invalid(size, " values of at least ", FormatDouble(low),
                   " cannot sum to ", sum.ToString(), "; lower min to ",
                   FormatDouble(mean), " or less, or raise sum to ",
                   FormatDouble(low * static_cast<double>(size)), " or more");
  }
  const double reach = size >= kDefaultSpread || size == 0
                           ? low + kDefaultSpread * (mean - low)
                           : sum.real() - static_cast<double>(size - 1) * low;
  // Rounded down, as a given one is, it might leave the sum out of reach.
  const double max = std::clamp(reach, low, largest);
  const double grid = GridOf({low, max}, context.type());
  absl::int128 steps = StepsToReach(max, grid);
  // The mean may have been rounded down to `min`.
  if (max < largest &&
      steps * size < ToInteger(std::nearbyint(sum.real() / grid)))
    ++steps;
  return ReadParameter(params, "max",
                       Number::Plain(static_cast<double>(steps) * grid));
}

}  // namespace

absl::StatusOr<FillerPtr> CompileFixedSum(const FillContext& context) {
  v1::FixedSum& params = *context.spec().mutable_fixed_sum();
  const std::optional<Number> sum = GetNumber(params, "sum");
  if (!sum) {
    return Invalid("sum is required: the sum of ",
                   params.per_row() ? "each row" : "all elements");
  }
  TW_RETURN_IF_ERROR(CheckFinite("sum", sum->real()));
  TW_ASSIGN_OR_RETURN(const int64_t size,
                      GroupSize(context.compiled, params.per_row()));
  if (size == 0 && sum->real() != 0) {
    return Invalid(params.per_row() ? "a row" : "the tensor",
                   " is empty, so sum (", sum->ToString(), ") must be 0");
  }

  const DTypeInfo& type = context.type();
  TW_RETURN_IF_ERROR(CheckHoldsZero(type));
  const Parameter min = ReadParameter(params, "min", Number::Plain(0));
  TW_RETURN_IF_ERROR(CheckUnrounded(min, type));
  TW_ASSIGN_OR_RETURN(
      const Parameter max,
      type.is_float()
          ? ReadFloatMax(context, size, *sum, min.number)
          : (Parameter{"max",
                       GetNumber(params, "max")
                           .value_or(Number::Exact(type.max_integer()))}));
  TW_ASSIGN_OR_RETURN(
      const Interval interval,
      ClampInterval({min, max, /*inclusive=*/true}, params, context));
  return type.is_float() ? CompileFloats(context, size, *sum, interval)
                         : CompileIntegers(context, size, *sum, interval);
}

}  // namespace tensorwell
