#include "core/random/math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/math.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
using OneDouble = hn::CappedTag<double, 1>;

void Log1pEach(double* values, size_t count) {
  const Doubles d;
  Map(
      d, count, values, [d](auto x) HWY_ATTR { return Log1p(d, x); }, values);
}

void ExpEach(double* values, size_t count) {
  const Doubles d;
  Map(
      d, count, values, [d](auto x) HWY_ATTR { return Exp(d, x); }, values);
}

void NormalQuantileEach(double* values, size_t count) {
  const Doubles d;
  Map(
      d, count, values, [d](auto p) HWY_ATTR { return NormalQuantile(d, p); },
      values);
}

#if HWY_TARGET == HWY_STATIC_TARGET
constexpr OneDouble kOne;

double LogOne(double x) { return hn::GetLane(Log(kOne, hn::Set(kOne, x))); }
double Log1pOne(double x) { return hn::GetLane(Log1p(kOne, hn::Set(kOne, x))); }
double ExpOne(double x) { return hn::GetLane(Exp(kOne, hn::Set(kOne, x))); }
double Expm1One(double x) { return hn::GetLane(Expm1(kOne, hn::Set(kOne, x))); }
double QuantileOne(double p) {
  return hn::GetLane(NormalQuantile(kOne, hn::Set(kOne, p)));
}
double HazardExcessOne(double z) {
  const auto x = hn::Set(kOne, z);
  return hn::GetLane(hn::Div(Polynomial(kOne, x, portable::kHazardTop),
                             Polynomial(kOne, x, portable::kHazardBottom)));
}
#endif

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(Log1pEach);
HWY_EXPORT(ExpEach);
HWY_EXPORT(NormalQuantileEach);

double portable::Log(double x) { return HWY_STATIC_DISPATCH(LogOne)(x); }
double portable::Log1p(double x) { return HWY_STATIC_DISPATCH(Log1pOne)(x); }
double portable::Exp(double x) { return HWY_STATIC_DISPATCH(ExpOne)(x); }
double portable::Expm1(double x) { return HWY_STATIC_DISPATCH(Expm1One)(x); }

double portable::NormalHazard(double z) {
  // The hazard is z plus about 1 / z. For a large z that sum rounds to z, and
  // the polynomials could overflow.
  if (z >= 0x1p32) return z;
  return z + HWY_STATIC_DISPATCH(HazardExcessOne)(z);
}

double portable::NormalTail(double z) {
  if (z < 0) return 1 - NormalTail(-z);
  if (z > 40) return 0;
  // The tail is the density over the hazard. Exp would magnify the rounding of
  // z * z, so that is split into head * head, which is exact since `head` has
  // 24 bits, and a small remainder.
  const double head = static_cast<float>(z);
  const double scale = 0x1.9884533d43651p-2 / NormalHazard(z);  // 1/sqrt(2 pi)
  return (scale * Exp((head - z) * (head + z) * 0.5)) * Exp(head * head * -0.5);
}

double portable::NormalQuantile(double p) {
  return HWY_STATIC_DISPATCH(QuantileOne)(p);
}

void portable::Log1pEach(absl::Span<double> values) {
  HWY_DYNAMIC_DISPATCH(Log1pEach)(values.data(), values.size());
}

void portable::ExpEach(absl::Span<double> values) {
  HWY_DYNAMIC_DISPATCH(ExpEach)(values.data(), values.size());
}

void portable::NormalQuantileEach(absl::Span<double> values) {
  HWY_DYNAMIC_DISPATCH(NormalQuantileEach)(values.data(), values.size());
}

}  // namespace tensorwell
#endif
