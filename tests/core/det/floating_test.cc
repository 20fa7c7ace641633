#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "tests/core/det/det_testing.h"
#include "tests/core/det/error_bounds.h"
#include "tests/support/every_target.h"

namespace tensorwell {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

TEST(Floating, NothingOverflowsOrUnderflowsOnTheWay) {
  for (const Reals& a : {
           Reals(2, {1e308, 1e308, -1e308, 1e308}),
           Reals(2, {1e300, 1e-300, 1e300, 2e-300}),
           Reals(2, {1e300, 1e300, 1e-300, 2e-300}),
           Reals(2, {1, 1e-200, 1e-200, 0}),
           Reals(2, {5e-324, 1e308, 0, 5e-324}),
           Reals(3, {1, 1e-200, 0, 0, 1, 1e-200, 1e-200, 0, 0}),
           Reals(3, {1, 1e20, 1e20, 1, 1, 0, 1, 0, 2}),
       }) {
    const double bound = EliminationErrorBound(Balanced(a).matrix);
    ASSERT_LT(bound, 1e-13);
    OnEveryTarget([&] { EXPECT_TRUE(IsClose(Solve(a), TrueDet(a), bound)); });
  }
}

// Wilkinson's matrix: the last column doubles at every step.
TEST(Floating, SurvivesGrowthPastTheWholeRange) {
  const int n = 2100;
  const Reals a(n, [&](int i, int j) {
    return i == j || j == n - 1 ? 1.0 : j < i ? -1.0 : 0.0;
  });
  // Each of that column's n entries is a sum of at most n positive terms.
  EXPECT_TRUE(IsClose(Solve(a), TimesTwoTo(1, n - 1), n * Gamma(n)));
}

// Pivoting passes one row down to the end, and it shrinks at every step.
TEST(Floating, SurvivesDecayPastTheWholeRange) {
  const int n = 1400;
  Reals a(n, [](int i, int j) { return i == j ? 1 : i == j + 1 ? 1.875 : 0; });
  a.at(0, 1) = 0.25;
  // A step rounds three times: its multiplier, one entry and the pivots'
  // product. Only the first step subtracts, which costs a few roundings more.
  EXPECT_TRUE(IsClose(Solve(a), 1 - 0.25 * 1.875, Gamma(3 * n + 4)));
}

TEST(Floating, LargeTrianglesGiveTheProductOfTheDiagonal) {
  std::mt19937_64 random(1);
  const Reals dense = RandomReals(200, random);
  mpq_class truth = 1;
  for (int k = 0; k < 200; ++k) truth *= dense.at(k, k);
  for (const int side : {-1, 1}) {
    const Reals a(200, [&](int i, int j) {
      return side * i <= side * j ? dense.at(i, j) : 0;
    });
    EXPECT_TRUE(IsClose(Solve(a), truth, Gamma(200)));
  }
}

TEST(Floating, AnEntryThatIsNotFiniteGivesNan) {
  for (const int n : {1, 2, 5, 33}) {
    for (const double bad : {kNan, -kNan, kInfinity, -kInfinity}) {
      for (const int place : {0, n - 1, n * (n - 1), n * n - 1}) {
        Reals a(n, [](int, int) { return 0.0; });
        a.entries[place] = bad;
        for (const bool exact : {false, true}) {
          OnEveryTarget([&] {
            const v1::DetResponse got =
                Solve(a, {.exact = exact, .rcond = true, .condition = true});
            for (const double value :
                 {got.det(0), got.sign(0), got.log_abs_det(0), got.rcond(0),
                  got.condition(0)}) {
              EXPECT_EQ(std::bit_cast<uint64_t>(value),
                        std::bit_cast<uint64_t>(kNan));
            }
          });
        }
      }
    }
  }
}

TEST(Floating, AnAnswerDependsOnItsMatrixAlone) {
  std::mt19937_64 random(2);
  for (const int n : {1, 2, 3, 4, 7, 16, 32, 33, 50}) {
    const int count = n < 8 ? 301 : 19;
    const size_t bytes = sizeof(double) * n * n;
    std::vector<std::byte> unaligned(1 + count * bytes);
    for (int m = 0; m < count; ++m) {
      Reals a = RandomReals(n, random);
      if (m % 3 == 1)
        a.at(0, 0) = std::vector{kNan, 1e300, 0.0, kInfinity}[m % 4];
      if (m % 7 == 2) std::fill_n(a.entries.begin(), n, 0.0);
      std::memcpy(&unaligned[1 + m * bytes], a.entries.data(), bytes);
    }
    OnEveryTarget([&] {
      const DetSettings settings = {.rcond = true, .condition = true};
      const DetBatch batch =
          Must(DetBatch::Create({n, n}, InfoOf(v1::FLOAT64), settings));
      v1::DetResponse alone;
      for (int m = 0; m < count; ++m) {
        Must(batch.Compute(&unaligned[1 + m * bytes], 1, alone));
      }
      const v1::DetResponse together =
          Solve(&unaligned[1], v1::FLOAT64, n, count, settings);
      EXPECT_TRUE(together.SerializeAsString() == alone.SerializeAsString())
          << n;
    });
  }
}

TEST(Floating, IgnoresAndKeepsTheCallersRoundingMode) {
  std::mt19937_64 random(3);
  for (const int n : {5, 50}) {
    const Reals a = RandomReals(n, random);
    const double expected = Solve(a).det(0);
    std::fesetround(FE_UPWARD);
    const double got = Solve(a).det(0);
    EXPECT_EQ(std::fegetround(), FE_UPWARD);
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(got, expected);
  }
}

double OneNorm(const Reals& a) {
  double norm = 0;
  for (int j = 0; j < a.order; ++j) {
    double sum = 0;
    for (int i = 0; i < a.order; ++i) sum += std::abs(a.at(i, j));
    norm = std::max(norm, sum);
  }
  return norm;
}

// The inverse by Cramer's rule.
double TrueRcond(const Reals& a) {
  const mpq_class det = TrueDet(a);
  const Reals inverse(a.order, [&](int column, int row) {
    const Reals minor(a.order - 1, [&](int i, int j) {
      return a.at(i < row ? i : i + 1, j < column ? j : j + 1);
    });
    return mpq_class(TrueDet(minor) / det).get_d();
  });
  return 1 / OneNorm(a) / OneNorm(inverse);
}

TEST(Rcond, IsAtLeastTheTrueValueAndNearIt) {
  std::mt19937_64 random(4);
  for (int n = 1; n <= 10; ++n) {
    for (const Reals& a :
         {RandomReals(n, random), RandomReals(n, random), Hilbert(n)}) {
      const double truth = TrueRcond(a);
      // A solve with the factors is exact for a matrix within Gamma(3n) |L| |U|
      // of `a` (Higham's Theorem 9.4). The norms here and there round too.
      const double slack =
          Gamma(3 * n) * FactorGrowth(a) / truth + Gamma(6 * n + 6);
      ASSERT_LT(slack, 0.25);
      OnEveryTarget([&] {
        const double ratio = Solve(a, {.rcond = true}).rcond(0) / truth;
        EXPECT_GT(ratio, 1 - slack) << n;
        EXPECT_LT(ratio, 3) << n;
      });
    }
  }
}

// The identity with ones along its first row has 1-norm 2, as its inverse has.
// In the infinity norm both have n.
TEST(Rcond, IsInTheOneNormAtAnyScale) {
  for (const int n : {6, 40, 300}) {
    for (const double scale : {1.0, 5e-324, 1e308}) {
      const Reals a(n,
                    [&](int i, int j) { return i == j || i == 0 ? scale : 0; });
      EXPECT_DOUBLE_EQ(Solve(a, {.rcond = true}).rcond(0), 0.25)
          << n << " " << scale;
    }
  }
}

TEST(Rcond, IsNotMisledByGrowth) {
  std::mt19937_64 random(5);
  const Reals a = Wilkinson(20, 2, random);
  const double ratio = Solve(a, {.rcond = true}).rcond(0) / TrueRcond(a);
  EXPECT_GT(ratio, 0.99);
  EXPECT_LT(ratio, 3);
  // The inverse of such a matrix has entries of the order of 1.
  EXPECT_GT(Solve(Wilkinson(200, 2, random), {.rcond = true}).rcond(0), 1e-6);
}

TEST(Rcond, IsZeroForASingularMatrixAndPastTheRange) {
  EXPECT_EQ(Solve(Reals(2, {1, 2, 2, 4}), {.rcond = true}).rcond(0), 0);
  EXPECT_EQ(Solve(Reals(2, {1e200, 0, 0, 1e-200}), {.rcond = true}).rcond(0),
            0);
  EXPECT_EQ(
      Solve(Integers(3, {1, 2, 3, 4, 5, 6, 7, 8, 9}), {.rcond = true}).rcond(0),
      0);
}

}  // namespace
}  // namespace tensorwell
