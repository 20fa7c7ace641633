// The normal distribution from the C library, in extended precision.
#ifndef TENSORWELL_TESTS_SUPPORT_TRUE_NORMAL_H_
#define TENSORWELL_TESTS_SUPPORT_TRUE_NORMAL_H_

#include <cmath>
#include <numbers>

namespace tensorwell {

inline long double TrueTail(long double z) {
  return std::erfc(z / std::numbers::sqrt2_v<long double>) / 2;
}

inline long double TrueDensity(long double z) {
  return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi_v<long double>);
}

// How far `z` is from the quantile of `signed_tail` (-p, or 1 - p in the upper
// half), to first order, over max(1, |z|).
inline double QuantileError(double z, long double signed_tail) {
  const long double outward = signed_tail < 0 ? -z : z;
  const long double error =
      (TrueTail(outward) - std::abs(signed_tail)) / TrueDensity(z);
  return static_cast<double>(std::abs(error)) / std::fmax(1, std::abs(z));
}

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_SUPPORT_TRUE_NORMAL_H_
