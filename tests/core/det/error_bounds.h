// How far rounding can move the results of LU with partial pivoting.
//
// The bounds rest on Theorem 9.3 of Higham's "Accuracy and Stability of
// Numerical Algorithms". In any order of operations, with or without fused
// multiply-adds, the computed factors of a matrix A of order n satisfy
//
//   L U = A + E,  where |E| <= Gamma(n) |L| |U| entry by entry,
//
// apart from the exchanges of rows. |E| is not small beside |A| itself: where A
// has a tiny entry, |L| |U| need not.
#ifndef TENSORWELL_TESTS_CORE_DET_ERROR_BOUNDS_H_
#define TENSORWELL_TESTS_CORE_DET_ERROR_BOUNDS_H_

#include <cstdint>

#include "tests/core/det/det_testing.h"

namespace tensorwell {

// The largest relative error that so many roundings in a row can make.
constexpr double Gamma(int roundings) {
  return roundings * 0x1p-53 / (1 - roundings * 0x1p-53);
}

// Bounds the relative error of the determinant from eliminating `a` as it is.
// Above 0.1 or so it means only that no digit is certain.
double EliminationErrorBound(const Reals& a);

// The same for the solver, which may balance `a` and so pick other pivots.
double DetErrorBound(const Reals& a);

// The same for any elimination in which entries do not grow, of a matrix whose
// entries are of the order of 1.
double StableErrorBound(const Reals& a);

// The 1-norm of |L| |U| over that of `a`.
double FactorGrowth(const Reals& a);

// A matrix as the solver scales it. The original's determinant is that of
// `matrix` times 2^exponent.
struct Balanced {
  explicit Balanced(const Reals& a);

  Reals matrix;
  int64_t exponent;
};

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_CORE_DET_ERROR_BOUNDS_H_
