#include "core/random/from_normals.h"

#include <cfloat>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/from_normals.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;

// The power is a double, since exp magnifies its rounding. The series has only
// the terms that a float32 needs.
HWY_FLATTEN void LogNormalsOfFloats(const float* z, size_t count, double mean,
                                    double std, float* out) {
  const Doubles d;
  Map(
      d, count, out,
      [=](auto x) HWY_ATTR {
        static constexpr double kSeries[] = {
            1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040};
        const auto power =
            KeepWithin(hn::Add(hn::Set(d, mean),
                               hn::Mul(hn::Set(d, std), hn::PromoteTo(d, x))),
                       hn::Set(d, -200), hn::Set(d, 200));
        const auto k =
            NearestInteger(d, hn::Mul(power, hn::Set(d, std::numbers::log2e)));
        const auto rest =
            hn::Sub(power, hn::Mul(k, hn::Set(d, std::numbers::ln2)));
        const auto value =
            hn::Mul(Polynomial(d, rest, kSeries), PowerOfTwo(d, k));
        return hn::DemoteTo(hn::Rebind<float, Doubles>(),
                            hn::Min(value, hn::Set(d, FLT_MAX)));
      },
      z);
}

HWY_FLATTEN void LogNormalsOfDoubles(const double* z, size_t count, double mean,
                                     double std, double* out) {
  const Doubles d;
  Map(
      d, count, out,
      [=](auto x) HWY_ATTR {
        const auto power =
            hn::Add(hn::Set(d, mean), hn::Mul(hn::Set(d, std), x));
        return hn::Min(Exp(d, power), hn::Set(d, DBL_MAX));
      },
      z);
}

void FloorsOfSeries(QuantileSeries series, double* z, size_t count) {
  const Doubles d;
  Map(
      d, count, z,
      [&](auto x) HWY_ATTR {
        const auto sum = Polynomial<std::tuple_size_v<QuantileSeries>>(
            x, [&](int k) HWY_ATTR { return hn::Set(d, series[k]); });
        const auto nearest = NearestInteger(d, sum);
        return hn::Sub(nearest,
                       hn::IfThenElseZero(hn::Gt(nearest, sum), hn::Set(d, 1)));
      },
      z);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(LogNormalsOfFloats);
HWY_EXPORT(LogNormalsOfDoubles);
HWY_EXPORT(FloorsOfSeries);

void LogNormals(absl::Span<const float> z, double mean, double std,
                float* out) {
  HWY_DYNAMIC_DISPATCH(LogNormalsOfFloats)(z.data(), z.size(), mean, std, out);
}

void LogNormals(absl::Span<const double> z, double mean, double std,
                double* out) {
  HWY_DYNAMIC_DISPATCH(LogNormalsOfDoubles)(z.data(), z.size(), mean, std, out);
}

void FloorsOfSeries(const QuantileSeries& series, absl::Span<double> z) {
  HWY_DYNAMIC_DISPATCH(FloorsOfSeries)(series, z.data(), z.size());
}

}  // namespace tensorwell
#endif
