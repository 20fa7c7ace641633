// Sums and extremes over axes. Each keeps the axes, with an extent of 1.
#ifndef TENSORWELL_CORE_FORMULA_OPERATORS_REDUCTIONS_H_
#define TENSORWELL_CORE_FORMULA_OPERATORS_REDUCTIONS_H_

#include <cmath>
#include <functional>
#include <vector>

#include "core/check/sum_model.h"
#include "core/formula/graph.h"
#include "core/formula/operators/operator.h"

namespace tensorwell::formula {

using Axes = std::vector<int>;

Expr Sum(const Expr& x, const Axes& axes);
// Divides by the number of elements less `correction`.
Expr Mean(const Expr& x, const Axes& axes, double correction = 0);
Expr Max(const Expr& x, const Axes& axes);

// The larger of two numbers, or NaN if either is.
inline double Larger(double a, double b) {
  return b > a || std::isnan(b) ? b : a;
}

// How far `value` is behind the largest, in units that make its deviations
// count as far as a correct kernel may take them. Beside an infinity, none
// counts.
inline float Behind(double value, double largest, double scale) {
  if (value == largest || std::isnan(largest)) return 0;
  return static_cast<float>((value - largest) / (check::kDeviations * scale));
}

// What builds a node from one of these: it drops the axes unless `keep_dims`.
std::function<Expr(const Call&)> Reducing(
    std::function<Expr(const Call&, const Axes&)> reduce);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_OPERATORS_REDUCTIONS_H_
