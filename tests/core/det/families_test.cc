// Families of matrices at every small order and around each block size, on
// every target, against rational arithmetic.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "tests/core/det/det_testing.h"
#include "tests/core/det/error_bounds.h"
#include "tests/support/every_target.h"

namespace tensorwell {
namespace {

class Family : public testing::TestWithParam<int> {
 protected:
  void ExpectDet(const Reals& a, const mpq_class& truth, double tolerance) {
    OnEveryTarget([&] { EXPECT_TRUE(IsClose(Solve(a), truth, tolerance)); });
    EXPECT_TRUE(IsRounded(Solve(a, {.exact = true}), truth));
  }

  // For a well-conditioned matrix, whose bound must leave most digits certain.
  void ExpectAccurateDet(const Reals& a, const mpq_class& truth, double bound) {
    ASSERT_LT(bound, 1e-7);
    ExpectDet(a, truth, bound);
  }

  // Where the bound leaves no digit certain, elimination owes only a number.
  // lu_test.cc checks the factors of such matrices instead.
  void ExpectDetAsConditionAllows(const Reals& a) {
    const double bound = DetErrorBound(a);
    if (bound < 0.1) return ExpectDet(a, TrueDet(a), bound);
    OnEveryTarget([&] { EXPECT_TRUE(std::isfinite(Solve(a).det(0))); });
    EXPECT_TRUE(IsRounded(Solve(a, {.exact = true}), TrueDet(a)));
  }

  // Grading must cost no accuracy: the bound is that of the matrix before
  // grading, or after balancing has undone it.
  void ExpectGradedDet(Reals a, int spread) {
    const mpq_class truth = TrueDet(a);
    const double ungraded = EliminationErrorBound(a);
    const int64_t exponent = Grade(a, spread, random_);
    ExpectAccurateDet(
        a, TimesTwoTo(truth, exponent),
        std::max(ungraded, EliminationErrorBound(Balanced(a).matrix)));
  }

  const int n_ = GetParam();
  std::mt19937_64 random_{static_cast<uint64_t>(n_)};
};

INSTANTIATE_TEST_SUITE_P(Small, Family, testing::Range(0, 42));

TEST_P(Family, Random) {
  const Reals a = RandomReals(n_, random_);
  ExpectAccurateDet(a, TrueDet(a), DetErrorBound(a));
}

TEST_P(Family, Graded) {
  ExpectGradedDet(RandomReals(n_, random_), 60);
  ExpectGradedDet(RandomReals(n_, random_), 480);
}

// Zeros hide a grading from scaling by row and column maxima.
TEST_P(Family, GradedAndSparse) {
  Reals a = RandomReals(n_, random_);
  for (int i = 0; i < n_; ++i) {
    for (int j = 0; j < n_; ++j) {
      if (j != (i + 1) % n_ && random_() % n_ > 2) a.at(i, j) = 0;
    }
  }
  ExpectGradedDet(a, 480);
}

TEST_P(Family, Hilbert) { ExpectDetAsConditionAllows(Hilbert(n_)); }

TEST_P(Family, Vandermonde) { ExpectDetAsConditionAllows(Vandermonde(n_)); }

TEST_P(Family, Permutation) {
  std::vector<int> columns(n_);
  std::iota(columns.begin(), columns.end(), 0);
  std::shuffle(columns.begin(), columns.end(), random_);
  const Reals a(n_, [&](int i, int j) { return columns[i] == j ? 1.0 : 0.0; });
  ExpectDet(a, TrueDet(a), 0);
}

TEST_P(Family, Singular) {
  if (n_ < 2) return ExpectDet({n_, [](int, int) { return 0.0; }}, 1 - n_, 0);
  Reals a = RandomReals(n_, random_);
  for (int i = 0; i < n_; ++i) a.at(i, n_ / 2) = 0;
  ExpectDet(a, 0, 0);
  // The multipliers are powers of two, so no step rounds.
  ExpectDet({n_, [](int i, int j) { return (1 << i % 8) * (j + 1.0); }}, 0, 0);

  // Here elimination may leave a pivot of the size of its rounding. The
  // estimate of rcond may be three times too high.
  a = RandomReals(n_, random_);
  for (int i = 0; i < n_; ++i) a.at(i, n_ - 1) = a.at(i, 0);
  const double rounding = Gamma(n_) * FactorGrowth(a);
  OnEveryTarget(
      [&] { EXPECT_LT(Solve(a, {.rcond = true}).rcond(0), 3 * rounding); });
  EXPECT_TRUE(IsRounded(Solve(a, {.exact = true}), 0));
}

TEST_P(Family, SubnormalAndHuge) {
  const Integers whole = RandomIntegers(n_, 20, random_);
  for (const int exponent : {-1074, 1004}) {
    const Reals a(n_, [&](int i, int j) {
      return std::ldexp(static_cast<double>(whole.at(i, j)), exponent);
    });
    ExpectAccurateDet(a, TimesTwoTo(TrueDet(whole), n_ * exponent),
                      EliminationErrorBound(Balanced(a).matrix));
  }
}

TEST_P(Family, IntegersOfEveryWidth) {
  for (const int bits : {1, 2, 8, 31, 64}) {
    const Integers a = RandomIntegers(n_, bits, random_);
    const v1::DetResponse answer = Solve(a);
    const mpq_class truth = TrueDet(a);
    EXPECT_EQ(answer.exact(0), truth.get_str());
    EXPECT_TRUE(IsRounded(answer, truth));
  }
}

// Past these orders rational elimination is slow. Instead a triangular matrix
// is made dense by steps whose effect on the determinant is known.
class Large : public testing::TestWithParam<int> {
 protected:
  Large() : a_(n_, [](int, int) { return 0.0; }) {
    for (int i = 0; i < n_; ++i) {
      a_.at(i, i) = static_cast<double>(4 + random_() % 60);
      a_.at(i, std::min<int>(n_ - 1, i + 1 + Below(40))) += 1;
      truth_ *= a_.at(i, i);
    }
    for (int round = 0; round < 4; ++round) AddRankOne();
    for (int i = 1; i < n_; ++i) {
      std::swap_ranges(&a_.at(i, 0), &a_.at(i, 0) + n_, &a_.at(Below(i), 0));
      truth_ = -truth_;
    }
  }

  int Below(int bound) { return static_cast<int>(random_() % bound); }

  // Multiplies by I + u * v' / 64, whose determinant is 1 + v' * u / 64. No
  // entry is rounded.
  void AddRankOne() {
    std::vector<double> u(n_), combined(n_);
    double dot = 0;
    for (int i = 0; i < n_; ++i) {
      u[i] = Below(7) - 3;
      const double v = (Below(7) - 3) / 64.0;
      dot += u[i] * v;
      for (int j = 0; j < n_; ++j) combined[j] += v * a_.at(i, j);
    }
    for (int i = 0; i < n_; ++i) {
      for (int j = 0; j < n_; ++j) a_.at(i, j) += u[i] * combined[j];
    }
    truth_ *= 1 + dot;
  }

  // The bound grows quickly with the order. It catches a wrong step here, and
  // lu_test.cc catches lost digits.
  void ExpectDetWithin(double bound) {
    ASSERT_LT(bound, 1e-3);
    OnEveryTarget([&] { EXPECT_TRUE(IsClose(Solve(a_), truth_, bound)); });
  }

  const int n_ = GetParam();
  std::mt19937_64 random_{static_cast<uint64_t>(n_)};
  Reals a_;
  mpq_class truth_ = 1;
};

INSTANTIATE_TEST_SUITE_P(AroundBlocks, Large,
                         testing::Values(47, 48, 49, 63, 64, 65, 127, 128, 129,
                                         255, 256, 257, 263, 264, 265, 511, 512,
                                         513, 1283));

TEST_P(Large, PlainGradedAndSingular) {
  ExpectDetWithin(EliminationErrorBound(a_));
  if (n_ <= 257) {
    EXPECT_TRUE(IsRounded(Solve(a_, {.exact = true}), truth_));
  }
  if (n_ > 513) return;

  truth_ = TimesTwoTo(truth_, Grade(a_, 450, random_));
  ExpectDetWithin(EliminationErrorBound(Balanced(a_).matrix));

  std::fill_n(&a_.at(n_ / 2, 0), n_, 0.0);
  OnEveryTarget([&] { EXPECT_TRUE(IsClose(Solve(a_), 0, 0)); });
}

}  // namespace
}  // namespace tensorwell
