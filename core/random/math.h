// Elementary functions built from IEEE add, subtract, multiply, divide and
// square root alone, so that they give the same bits everywhere. Fills use
// these, never libm. Each is within a few ulp. Kernels get the same bits from
// math-inl.h.
#ifndef TENSORWELL_CORE_RANDOM_MATH_H_
#define TENSORWELL_CORE_RANDOM_MATH_H_

#include "absl/types/span.h"

namespace tensorwell::portable {

// For finite x > 0.
double Log(double x);
// log(1 + x), for finite x > -1.
double Log1p(double x);
// For any x but NaN.
double Exp(double x);
// exp(x) - 1, for any x but NaN.
double Expm1(double x);

// The probability that a standard normal is above z, for any z but NaN.
double NormalTail(double z);
// The normal density at z over NormalTail(z), for z >= -1/64.
double NormalHazard(double z);
// The z whose NormalTail is 1 - p, for 0 < p < 1. Within 1e-14 * max(1, |z|).
double NormalQuantile(double p);

// Log1p, Exp and NormalQuantile of each value, in place. They give the same
// bits several times faster.
void Log1pEach(absl::Span<double> values);
void ExpEach(absl::Span<double> values);
void NormalQuantileEach(absl::Span<double> values);

}  // namespace tensorwell::portable

#endif  // TENSORWELL_CORE_RANDOM_MATH_H_
