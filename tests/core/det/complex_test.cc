#include <Eigen/LU>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>
#include <utility>
#include <vector>

#include "tests/core/det/det_testing.h"
#include "tests/core/det/error_bounds.h"
#include "tests/support/every_target.h"

namespace tensorwell {
namespace {

using Complex = std::complex<double>;
using Complexes = Square<Complex>;

struct Rational {
  mpq_class real;
  mpq_class imag;

  Rational operator*(const Rational& b) const {
    return {real * b.real - imag * b.imag, real * b.imag + imag * b.real};
  }
  Rational operator-(const Rational& b) const {
    return {real - b.real, imag - b.imag};
  }
  mpq_class Norm() const { return real * real + imag * imag; }
  Rational Inverse() const { return {real / Norm(), -imag / Norm()}; }
};

Rational TrueComplexDet(const Complexes& given) {
  Square<Rational> a(given.order, [&](int i, int j) {
    return Rational{given.at(i, j).real(), given.at(i, j).imag()};
  });
  Rational det = {1, 0};
  for (int k = 0; k < a.order; ++k) {
    det = det * a.at(k, k);  // No test has a leading minor of 0.
    const Rational inverse = a.at(k, k).Inverse();
    for (int i = k + 1; i < a.order; ++i) {
      const Rational multiplier = a.at(i, k) * inverse;
      for (int j = k + 1; j < a.order; ++j) {
        a.at(i, j) = a.at(i, j) - multiplier * a.at(k, j);
      }
    }
  }
  return det;
}

v1::DetResponse SolveComplex(const Complexes& a,
                             const DetSettings& options = {}) {
  return Solve(a.entries.data(), v1::COMPLEX128, a.order, 1, options);
}

Complexes RandomComplexes(int order, std::mt19937_64& random) {
  const Reals real = RandomReals(order, random),
              imag = RandomReals(order, random);
  return {order,
          [&](int i, int j) { return Complex(real.at(i, j), imag.at(i, j)); }};
}

// The real matrix that acts as `a` does. Its inverse holds the parts of that of
// `a` twice, and its order is double, so a bound for it covers the larger
// roundings of complex arithmetic.
Reals AsReal(const Complexes& a) {
  return {2 * a.order, [&](int i, int j) {
            const Complex entry = a.at(i / 2, j / 2);
            return i % 2 == j % 2 ? entry.real()
                                  : (i % 2 - j % 2) * entry.imag();
          }};
}

// The determinant is `value` times 2^exponent, within a relative `tolerance`.
void ExpectDet(const Complexes& a, const Rational& value, int64_t exponent,
               double tolerance) {
  ASSERT_LT(tolerance, 1e-5);
  const Complex near(value.real.get_d(), value.imag.get_d());
  const double log = std::log(std::abs(near)) +
                     static_cast<double>(exponent) * std::numbers::ln2;
  OnEveryTarget([&] {
    const v1::DetResponse got = SolveComplex(a, {.rcond = true});
    const Complex sign(got.sign(0), got.sign_imag(0));
    EXPECT_LE(std::abs(sign - near / std::abs(near)), tolerance + Gamma(8));
    EXPECT_NEAR(got.log_abs_det(0), log,
                tolerance + 1e-15 * (1 + std::abs(log)));
    EXPECT_EQ(WarningOf(got, v1::DetWarning::ILL_CONDITIONED), nullptr);
    const Complex det(got.det(0), got.det_imag(0));
    if (std::abs(log) < 700) {
      const double scale = std::ldexp(1, static_cast<int>(exponent));
      EXPECT_LE(std::abs(det / scale - near),
                (tolerance + Gamma(4)) * std::abs(near));
    } else if (std::abs(log) > 750) {
      EXPECT_EQ(std::abs(det), log > 0 ? HUGE_VAL : 0);
      EXPECT_NE(WarningOf(got, v1::DetWarning::OUT_OF_RANGE), nullptr);
    }
  });
}

TEST(Complex, IsRightAtAnyScale) {
  std::mt19937_64 random(1);
  for (const int n : {1, 2, 3, 7, 8, 9, 17}) {
    SCOPED_TRACE(n);
    const Complexes a = RandomComplexes(n, random);
    const Rational truth = TrueComplexDet(a);
    const double bound = StableErrorBound(AsReal(a));
    for (const auto& [even, odd] :
         {std::pair{0, 0}, {1023, 1023}, {-960, -960}, {900, -900}}) {
      const Complexes scaled(n, [&, even = even, odd = odd](int i, int j) {
        return a.at(i, j) * std::ldexp(1, i % 2 == 0 ? even : odd);
      });
      ExpectDet(scaled, truth, (n + 1) / 2 * even + n / 2 * odd, bound);
    }
  }
}

TEST(Complex, TakesSubnormalsAndTheLargestParts) {
  const Complexes a(2, {{1, 1}, {-1, 1}, {1, -1}, {1, 0}});
  for (const int exponent : {-1074, 1023}) {
    const Complexes scaled(
        2, [&](int i, int j) { return a.at(i, j) * std::ldexp(1, exponent); });
    ExpectDet(scaled, TrueComplexDet(a), int64_t{2} * exponent, Gamma(16));
  }
}

// Multiplying a column by a Gaussian integer does the same to the determinant.
TEST(Complex, IsRightAcrossPanelsAndDespiteGrowth) {
  std::mt19937_64 random(2);
  for (const int n : {40, 60}) {
    Reals real = Wilkinson(n, 2, random);
    for (double& entry : real.entries) entry = static_cast<float>(entry);
    const Complexes a(
        n, [&](int i, int j) { return real.at(i, j) * Complex(1, j % 3 - 1); });
    Rational truth = {TrueDet(real), 0};
    for (int j = 0; j < n; ++j) truth = truth * Rational{1, j % 3 - 1};
    ExpectDet(a, truth, 0, StableErrorBound(AsReal(a)));
  }
  // The determinant of I + u v' is 1 + v' u. Reversing the rows calls for
  // exchanges between all panels, an even number of them.
  const int n = 264;
  std::vector<Complex> u(n), v(n);
  Complex det = 1;
  for (int k = 0; k < n; ++k) {
    const auto small = [&] {
      return static_cast<double>(random() % 9) / 8 - 0.5;
    };
    u[k] = {small(), small()};
    v[k] = {small(), small()};
    det += u[k] * v[k];
  }
  const Complexes a(n, [&](int i, int j) {
    return u[n - 1 - i] * v[j] + (n - 1 - i == j ? 1.0 : 0.0);
  });
  ExpectDet(a, {det.real(), det.imag()}, 0, EliminationErrorBound(AsReal(a)));
}

TEST(Complex, HasConditions) {
  std::mt19937_64 random(3);
  const int n = 20;
  const Complexes a = RandomComplexes(n, random);
  const Eigen::MatrixXcd matrix =
      Eigen::MatrixXcd::Map(a.entries.data(), n, n).transpose();
  const Eigen::MatrixXd sizes = matrix.cwiseAbs();
  const Eigen::MatrixXd inverse = matrix.inverse().cwiseAbs();
  const v1::DetResponse got =
      SolveComplex(a, {.rcond = true, .condition = true});
  const double bound = StableErrorBound(AsReal(a));
  EXPECT_NEAR(got.condition(0) / (sizes * inverse).trace(), 1, bound);
  const double ratio = got.rcond(0) * sizes.colwise().sum().maxCoeff() *
                       inverse.colwise().sum().maxCoeff();
  EXPECT_GT(ratio, 1 - bound);
  EXPECT_LT(ratio, 3);
}

TEST(Complex, HasTheEdgesOfRealMatrices) {
  const v1::DetResponse empty = Solve(nullptr, v1::COMPLEX64, 0, 1);
  EXPECT_EQ(Complex(empty.det(0), empty.det_imag(0)), 1.0);

  const v1::DetResponse zero =
      SolveComplex(Complexes(2, {{1, 1}, {2, 0}, {2, 2}, {4, 0}}));
  EXPECT_EQ(Complex(zero.sign(0), zero.sign_imag(0)), 0.0);
  EXPECT_EQ(zero.log_abs_det(0), -HUGE_VAL);

  for (const double bad :
       {HUGE_VAL, std::numeric_limits<double>::quiet_NaN()}) {
    const v1::DetResponse got = SolveComplex(Complexes(2, {1, {0, bad}, 0, 1}));
    for (const double part : {got.det(0), got.det_imag(0), got.sign(0),
                              got.sign_imag(0), got.log_abs_det(0)}) {
      EXPECT_TRUE(std::isnan(part));
    }
    EXPECT_NE(WarningOf(got, v1::DetWarning::NOT_FINITE), nullptr);
  }

  // One part overflows, and does not take the other with it.
  const v1::DetResponse huge =
      SolveComplex(Complexes(2, {{0, 1e300}, 0, 0, 1e300}));
  EXPECT_EQ(Complex(huge.det(0), huge.det_imag(0)), Complex(0, HUGE_VAL));
}

}  // namespace
}  // namespace tensorwell
