// truncated_normal: the quantile at u of a normal conditioned on [low, high].
#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/block_filler.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/store.h"
#include "core/random/fraction.h"
#include "core/random/math.h"
#include "core/random/normal.h"

namespace tensorwell {
namespace {

using portable::NormalHazard;
using portable::NormalTail;

// Each method turns the signed tails of fractions into values, which `map` then
// takes to the spec's own scale.

// The usual way: the normal quantile of a probability between those of the
// bounds.
struct ByProbability {
  ByProbability(double a, double b, Affine to_values)
      : below(NormalTail(-a)),
        above(NormalTail(b)),
        mass(a > 0 ? NormalTail(a) - above : NormalTail(-b) - below),
        map(to_values) {}

  void Invert(absl::Span<double> tails, double* out) const {
    NarrowSignedTails(below, mass, above, tails);
    NormalsFromSignedTails(tails, out);
  }

  double below;
  double above;
  double mass;
  Affine map;
};

// For an interval so narrow, or so far out, that probabilities would cancel or
// underflow. It finds the distance y from the bound nearer the mean, which lies
// `start` deviations out, by Newton's method on the integral of the hazard.
struct ByHazard {
  ByHazard(double start_at, double width, Affine to_values)
      : start(start_at),
        start_hazard(NormalHazard(start)),
        beyond(portable::Exp(-Integral(width))),
        mass(-portable::Expm1(-Integral(width))),
        map(to_values) {}

  // Two-point Gauss-Legendre: over such an interval the hazard is almost
  // straight.
  double Integral(double y) const {
    constexpr double kNode = 0.21132486540518713;  // (1 - 1/sqrt(3)) / 2
    return (NormalHazard(start + y * kNode) +
            NormalHazard(start + y * (1 - kNode))) *
           (y / 2);
  }

  void Invert(absl::Span<const double> tails, double* out) const {
    constexpr int kNewtonSteps = 5;
    for (const double given : tails) {
      const double tail = map.scale < 0 ? -given : given;
      const double passed = (tail < 0 ? -tail : 1 - tail) * mass;
      const double goal = tail < 0 || passed < 0.5
                              ? -portable::Log1p(-passed)
                              : -portable::Log(beyond + tail * mass);
      double value = goal / start_hazard;
      for (int step = 0; step < kNewtonSteps; ++step) {
        value -= (Integral(value) - goal) / NormalHazard(start + value);
      }
      *out++ = value;
    }
  }

  double start;
  double start_hazard;
  double beyond;
  double mass;
  Affine map;
};

template <typename Method>
class TruncatedNormalFiller final : public BlockFiller {
 public:
  TruncatedNormalFiller(const FillContext& context, Method method,
                        Rounder rounder)
      : BlockFiller(context.type().size),
        words_(context.Open("truncated_normal")),
        method_(method),
        rounder_(rounder) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<double> tails, values;
    SignedTails(*words_, 0, block, tails.data());
    method_.Invert(tails.first(block.size), values.data());
    rounder_.Store(values.first(block.size), out, method_.map);
  }

  std::unique_ptr<const WordSource> words_;
  Method method_;
  Rounder rounder_;
};

constexpr double kMostDeviations = 0x1p400;

// (to - from) / std, without overflow and at most kMostDeviations in size.
double Deviations(double from, double to, double std) {
  const double difference = to - from;
  const double ratio = std::isfinite(difference)
                           ? difference / std
                           : (to / 2 - from / 2) / std * 2;
  return std::clamp(ratio, -kMostDeviations, kMostDeviations);
}

// Past kMostDeviations the distribution is exponential, with the scale std^2 /
// distance. This is the deviation that has the same scale at kMostDeviations.
double EquivalentStd(double mean, double bound, double std) {
  const double ratio = std / std::abs(bound / 2 - mean / 2);
  return std::max(std * (ratio * (kMostDeviations / 2)), 0x1p-1074);
}

FillerPtr MakeFiller(const v1::TruncatedNormal& params, const Rounder& rounder,
                     const FillContext& context) {
  constexpr double kFar = 30;
  constexpr double kNarrow = 0x1p-10;
  const double low = params.low();
  const double high = params.high();
  double std = params.std();
  const double a = Deviations(params.mean(), low, std);
  const double b = Deviations(params.mean(), high, std);
  const double start = std::max(a, -b);
  const bool from_low = a >= -b;
  if (start == kMostDeviations) {
    std = EquivalentStd(params.mean(), from_low ? low : high, std);
  }
  // A deviation so much wider than the interval is as good as any wider one.
  if (low < high) std = std::min(std, (high - low) * 0x1p500);
  const double width = Deviations(low, high, std);
  if (start < kFar && width > kNarrow) {
    return std::make_shared<TruncatedNormalFiller<ByProbability>>(
        context,
        ByProbability(a, b, Affine::FromMeanAndStd(params.mean(), std)),
        rounder);
  }
  context.compiled.cost.per_element = 1e-6;
  const Affine map = from_low ? Affine{low, std} : Affine{high, -std};
  return std::make_shared<TruncatedNormalFiller<ByHazard>>(
      context, ByHazard(start, width, map), rounder);
}

}  // namespace

absl::StatusOr<FillerPtr> CompileTruncatedNormal(const FillContext& context) {
  v1::TruncatedNormal& params = *context.spec().mutable_truncated_normal();
  if (!params.has_mean()) params.set_mean(0);
  if (!params.has_std()) params.set_std(1);
  TW_RETURN_IF_ERROR(CheckFinite("mean", params.mean()));
  TW_RETURN_IF_ERROR(CheckFinite("std", params.std()));
  if (params.std() <= 0) {
    return Invalid("std (", FormatDouble(params.std()),
                   ") must be above 0; for one value use constant");
  }
  TW_ASSIGN_OR_RETURN(
      const Interval interval,
      ClampInterval(
          {ReadParameter(params, "low", Number::Plain(-2)),
           ReadParameter(params, "high", Number::Plain(2)), params.inclusive()},
          params, context));
  TW_ASSIGN_OR_RETURN(const Rounder rounder,
                      Rounder::Within(interval, context.type()));
  return MakeFiller(params, rounder, context);
}

}  // namespace tensorwell
