// The backward error of the factorisation: its factors multiply to the matrix,
// up to the rounding that error_bounds.h allows. Unlike the error of the
// determinant, that stays near 2^-53 however ill-conditioned the matrix is.
#include "core/det/lu.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "core/det/balance.h"
#include "core/det/lanes.h"
#include "tests/core/det/det_testing.h"
#include "tests/core/det/error_bounds.h"
#include "tests/support/every_target.h"

namespace tensorwell {
namespace {

using Lu = det::Lu<double>;

Lu Holding(const Reals& a) {
  Lu lu(a.order);
  det::LoadRows(BytesOf(a.entries.data()), InfoOf(v1::FLOAT64),
                lu.matrix.view());
  return lu;
}

Lu Factorise(const Reals& a) {
  Lu lu = Holding(a);
  Must(det::FactorWithPartialPivoting(lu, {}));
  return lu;
}

Lu FactoriseByRook(const Reals& a, double ceiling) {
  Lu lu = Holding(a);
  Must(det::EliminateWithRookPivoting(lu, 0, a.order, ceiling, {}));
  return lu;
}

testing::AssertionResult AreFactorsOf(const Lu& lu, Reals a) {
  const int n = a.order;
  const MatrixView& factors = lu.matrix.view();
  for (int j = 0; j < n; ++j) {
    const auto pivot_column = static_cast<int>(lu.pivot_columns[j]);
    for (int i = 0; i < n; ++i) std::swap(a.at(i, j), a.at(i, pivot_column));
  }
  // The second term is for the rounding of this check itself.
  const long double allowed =
      Gamma(n) + n * std::numeric_limits<long double>::epsilon();
  const Reals columns(n, [&](int j, int k) { return factors[k][j]; });
  for (int i = 0; i < n; ++i) {
    const auto pivot_row = static_cast<int>(lu.pivot_rows[i]);
    for (int j = 0; j < n; ++j) {
      std::swap(a.at(i, j), a.at(pivot_row, j));
      if (j < i && std::abs(factors[i][j]) > 1) {
        return testing::AssertionFailure()
               << "pivot " << j << " is not the largest of its column";
      }
      long double sum = i <= j ? factors[i][j] : 0;  // L's diagonal is 1.
      long double magnitude = std::abs(sum);
      for (int k = 0; k < std::min(i, j + 1); ++k) {
        const auto term =
            static_cast<long double>(factors[i][k]) * columns.at(j, k);
        sum += term;
        magnitude += std::abs(term);
      }
      if (!(std::abs(sum - a.at(i, j)) <= allowed * magnitude)) {
        return testing::AssertionFailure()
               << "entry (" << i << ", " << j << ") of L U is off by "
               << sum - a.at(i, j) << ", past " << allowed * magnitude;
      }
    }
  }
  return testing::AssertionSuccess();
}

mpq_class SignedPivotProduct(const Lu& lu) {
  mpq_class product = 1;
  for (int k = 0; k < lu.order(); ++k) {
    product *= lu.matrix.view()[k][k];
    if (lu.pivot_rows[k] != k) product = -product;
    if (lu.pivot_columns[k] != k) product = -product;
  }
  return product;
}

TEST(Lu, FactorsMultiplyToTheMatrixAroundEveryBlockSize) {
  std::mt19937_64 random(1);
  for (const int n : {1,  2,  7,  8,   9,   15,  16,  17,  33,  47,  48, 49,
                      63, 64, 65, 127, 128, 129, 255, 256, 257, 265, 513}) {
    const Reals a = RandomReals(n, random);
    OnEveryTarget([&] { EXPECT_TRUE(AreFactorsOf(Factorise(a), a)) << n; });
  }
}

TEST(Lu, RookPivotsAreTheLargestOfTheirRowsPastTheCeiling) {
  std::mt19937_64 random(2);
  for (const int n : {1, 2, 9, 31, 32, 33, 65, 300}) {
    for (const Reals& a : {RandomReals(n, random), Wilkinson(n, 2, random)}) {
      for (const double ceiling : {0.0, 8.0}) {
        const Lu lu = FactoriseByRook(a, ceiling);
        EXPECT_TRUE(AreFactorsOf(lu, a)) << n;
        const MatrixView& factors = lu.matrix.view();
        for (int k = 0; k < n; ++k) {
          ASSERT_LE(det::LargestEntry(factors.Block(k, k, 1, n - k)),
                    std::max(ceiling, std::abs(factors[k][k])));
        }
      }
    }
  }
}

// Few digits of these determinants are certain, or none. Yet the answer must be
// the determinant of a matrix that differs from the given one only by rounding.
TEST(Lu, IllConditionedAnswersComeFromGoodFactors) {
  for (int n = det::kMaxLaneOrder + 1; n <= 66; ++n) {
    SCOPED_TRACE(n);
    for (const Reals& a : {Hilbert(n), Vandermonde(n)}) {
      const Balanced balanced(a);
      OnEveryTarget([&] {
        const Lu plain = Factorise(a);
        const Lu scaled = FactoriseByRook(
            balanced.matrix, std::ldexp(16, det::kBalancedExponent));
        EXPECT_TRUE(AreFactorsOf(plain, a));
        EXPECT_TRUE(AreFactorsOf(scaled, balanced.matrix));
        const v1::DetResponse answer = Solve(a, {.exact = false});
        EXPECT_TRUE(
            IsClose(answer, SignedPivotProduct(plain), Gamma(n)) ||
            IsClose(answer,
                    TimesTwoTo(SignedPivotProduct(scaled), balanced.exponent),
                    Gamma(n)));
      });
    }
  }
}

}  // namespace
}  // namespace tensorwell
