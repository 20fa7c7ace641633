#include "tests/core/det/error_bounds.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/det/balance.h"

namespace tensorwell {
namespace {

using EigenLu = Eigen::PartialPivLU<Eigen::MatrixXd>;

Eigen::MatrixXd ToEigen(const Reals& a) {
  return Eigen::MatrixXd::Map(a.entries.data(), a.order, a.order).transpose();
}

// |L| |U|, with its rows in the order of the matrix that was factorised.
Eigen::MatrixXd FactorMagnitudes(const EigenLu& lu) {
  const Eigen::MatrixXd both = lu.matrixLU().cwiseAbs();
  const Eigen::MatrixXd lower = both.triangularView<Eigen::UnitLower>();
  const Eigen::MatrixXd upper = both.triangularView<Eigen::Upper>();
  return lu.permutationP().transpose() * (lower * upper);
}

}  // namespace

// To first order, det(A + E) / det(A) = 1 + trace(inverse(A) E), and the
// product of the pivots takes n more roundings. The result is doubled to cover
// the terms of higher order, and the use of Eigen's factors in place of the
// solver's.
double EliminationErrorBound(const Reals& a) {
  if (a.order == 0) return 0;
  const EigenLu lu(ToEigen(a));
  const Eigen::MatrixXd inverse = lu.inverse();
  const double trace =
      inverse.transpose().cwiseAbs().cwiseProduct(FactorMagnitudes(lu)).sum();
  return std::isnan(trace) ? std::numeric_limits<double>::infinity()
                           : 2 * Gamma(a.order) * (trace + 1);
}

double DetErrorBound(const Reals& a) {
  return std::max(EliminationErrorBound(a),
                  EliminationErrorBound(Balanced(a).matrix));
}

// Complete pivoting stands in for rook pivoting: both keep the factors small.
double StableErrorBound(const Reals& a) {
  const Eigen::FullPivLU<Eigen::MatrixXd> lu(ToEigen(a));
  const Eigen::MatrixXd inverse = lu.inverse();
  // Rook pivoting lets rows reach 8 times the largest entry before it acts.
  const double factors = 8 * a.order * lu.matrixLU().cwiseAbs().maxCoeff();
  return 2 * Gamma(a.order) * (factors * inverse.cwiseAbs().sum() + 1);
}

double FactorGrowth(const Reals& a) {
  const Eigen::MatrixXd matrix = ToEigen(a);
  return FactorMagnitudes(EigenLu(matrix)).colwise().sum().maxCoeff() /
         matrix.cwiseAbs().colwise().sum().maxCoeff();
}

Balanced::Balanced(const Reals& a) : matrix(a) {
  det::Scaling scaling(a.order);
  Must(det::Balance<double>({matrix.entries.data(), a.order, a.order, a.order},
                            0, scaling, {}));
  exponent = -scaling.Sum();
}

}  // namespace tensorwell
