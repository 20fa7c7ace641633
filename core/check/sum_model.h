// How far a correct kernel's sum may be from the true one, for products and
// formulas alike. docs/spec/bounds.md gives the reasons.
//
// The error has two parts. Roundings that are independent of each other make a
// random one, which grows as the root of the number of terms. Truncation makes
// one with a single sign, which grows as the number itself. Both follow the
// partial sums, which for terms of both signs are far below the sum of the
// magnitudes.
#ifndef TENSORWELL_CORE_CHECK_SUM_MODEL_H_
#define TENSORWELL_CORE_CHECK_SUM_MODEL_H_

#include <algorithm>
#include <cmath>
#include <limits>

namespace tensorwell::check {

// How many standard deviations of random error a correct kernel is allowed.
inline constexpr double kDeviations = 8;

// What adds the terms up. Errors are shares of a partial sum: half an ulp of 1.
struct Adder {
  // The most that rounding to the accumulator loses.
  double rounding;
  // Half the most that a term loses when it is aligned with the running sum and
  // cut off. 0 if terms are not cut.
  double truncation = 0;
  // The share of `truncation` that has one sign even if the terms' signs
  // balance, since the running sum is cut too, once per block of terms.
  double least_lean = 0;
};

// Operands of float32: each addition rounds to nearest.
inline constexpr Adder kFloat32Adder = {.rounding = 0x1p-24};
// Operands of 16 bits or TF32: tensor cores cut blocks of 4 to 16 products to
// the running sum's 24 bits, or a bit or two more.
inline constexpr Adder kTensorCoreAdder = {
    .rounding = 0x1p-24, .truncation = 0x1p-24, .least_lean = 1.0 / 8};
// Operands of 8-bit floats: Hopper and Ada keep only 14 bits.
inline constexpr Adder kFloat8Adder = {
    .rounding = 0x1p-24, .truncation = 0x1p-14, .least_lean = 1.0 / 64};

// The terms of one sum, as far as its error depends on them.
struct SumProfile {
  double terms;     // How many there are.
  double repeated;  // The share that equal another, and so round as it does.
  double peak;      // The largest magnitude of a partial sum.
  double squares;   // The sum of their squares.
  // The share by which the terms of one sign outnumber the others, where that
  // is known: 1 if all are positive. For a product, that of the row times that
  // of the column.
  double imbalance = 0;
};

// The standard deviation of the random error.
inline double RandomError(const SumProfile& sum, const Adder& adder) {
  // A rounding error is spread evenly, so its variance is a third of the square
  // of its most.
  const double correlated = 1 + sum.terms * sum.repeated / 16;
  return std::max(adder.rounding, adder.truncation) *
         std::sqrt(sum.terms / 3 *
                   (correlated * sum.peak * sum.peak + sum.squares));
}

// The most that the error with one sign comes to. It is allowed once, beside
// kDeviations times the random one.
inline double OneSignedError(const SumProfile& sum, const Adder& adder) {
  const double size = std::sqrt(sum.peak * sum.peak + sum.squares);
  const double typical_term =
      std::sqrt(sum.squares / std::max(sum.terms, 1.0)) +
      std::numeric_limits<double>::min();
  // Terms are cut towards 0, so their losses cancel as far as their signs do.
  const double lean =
      std::min(1.0, sum.imbalance +
                        sum.peak / (std::max(sum.terms, 1.0) * typical_term));
  // Rounding to nearest leans too, as the terms come down to an ulp of the sum.
  const double absorbed = std::min(1.0, adder.rounding * size / typical_term);
  return sum.terms * size *
         (adder.truncation * std::max(lean, adder.least_lean) +
          adder.rounding * lean * absorbed);
}

// The standard deviation of what a kernel adds to those two if it splits the
// sum, and holds the parts in a dtype whose half ulp of 1 is `rounding`. As
// kDeviations times this, it has room for some 32 parts.
inline double SplitSumError(const SumProfile& sum, double rounding) {
  return RandomError({.terms = std::min(sum.terms, 4.0),
                      .repeated = 0,
                      .peak = sum.peak,
                      .squares = sum.squares},
                     {.rounding = rounding});
}

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_SUM_MODEL_H_
