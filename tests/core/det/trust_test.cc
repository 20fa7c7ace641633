// A determinant has six right digits, or comes with a warning; and that of a
// well-conditioned matrix has none.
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

const v1::DetWarning* Alarm(const v1::DetResponse& answer) {
  return WarningOf(answer, v1::DetWarning::ILL_CONDITIONED);
}

void ExpectRightAndQuiet(const Reals& a, const mpq_class& truth, double bound) {
  ASSERT_LT(bound, 1e-6);
  OnEveryTarget([&] {
    const v1::DetResponse answer = Solve(a, {.exact = false});
    EXPECT_TRUE(IsClose(answer, truth, bound));
    EXPECT_EQ(Alarm(answer), nullptr);
  });
}

// Orders in the lanes and past them.
class Growth : public testing::TestWithParam<int> {
 protected:
  const int n_ = GetParam();
  std::mt19937_64 random_{static_cast<uint64_t>(n_)};
};

INSTANTIATE_TEST_SUITE_P(Orders, Growth,
                         testing::Values(12, 24, 32, 33, 54, 70));

TEST_P(Growth, CostsNoDigits) {
  for (const int columns : {1, 2, 5}) {
    const Reals a = Wilkinson(n_, columns, random_);
    ExpectRightAndQuiet(a, TrueDet(a), StableErrorBound(a));
  }
}

// These columns end no larger than the others, and leave no pivot that is tiny
// beside the norm.
TEST_P(Growth, IsSeenInColumnsOfSmallNumbers) {
  Reals a = Wilkinson(n_, 2, random_);
  const double bound = StableErrorBound(a);
  for (int i = 0; i < n_; ++i) {
    for (int j = n_ - 2; j < n_; ++j) a.at(i, j) = std::ldexp(a.at(i, j), -28);
  }
  ExpectRightAndQuiet(a, TrueDet(a), bound);
}

// Multiple shooting for y' = M y with y(0) + y(end) given (Wright, 1993).
TEST(Growth, OfABoundaryValueProblem) {
  const double decay = std::exp(-0.3 / 6);
  const int n = 300;
  Reals a(n, [](int i, int j) { return i == j || j == i + n - 2 ? 1.0 : 0.0; });
  const double same = decay * std::cosh(0.3), other = decay * std::sinh(0.3);
  for (int i = 2; i < n; ++i) {
    a.at(i, i - 2) = -same;
    a.at(i, (i - 2) ^ 1) = -other;
  }
  // The blocks have the eigenvalues same + other and same - other.
  mpq_class rising = 1, falling = 1;
  for (int step = 1; step < n / 2; ++step) {
    rising *= mpq_class(same) + other;
    falling *= mpq_class(same) - other;
  }
  ExpectRightAndQuiet(a, (1 + rising) * (1 + falling), StableErrorBound(a));
}

// The first row wins the pivot only by its units, and swamps the other two.
TEST(Units, DoNotMisleadThePivoting) {
  for (const double unit : {1e8, 1e10, 1e12, 1e100}) {
    const Reals a(3, {1.1, 0.7 * unit, 0.9 * unit, 1, 0.3, 0, 1, 0, 1.7});
    ExpectRightAndQuiet(a, TrueDet(a),
                        EliminationErrorBound(Balanced(a).matrix));
  }
}

// Pivoting would make it dense, and its inverse is huge.
TEST(Units, BalancingFindsATriangleUpsideDown) {
  const int n = 30;
  const Reals a(n, [](int i, int j) {
    return i + j < n ? (i + j == n - 1 ? 0.1 : std::cos(i * j + i + j)) : 0;
  });
  ExpectRightAndQuiet(a, TrueDet(a), 1e3 * Gamma(n));
}

// By Cramer's rule, an entry times the inverse's is its term in the expansion
// of the determinant, over the determinant.
double TrueCondition(const Reals& a) {
  mpq_class sum = 0;
  for (int k = 0; k < a.order * a.order; ++k) {
    const Reals minor(a.order - 1, [&](int i, int j) {
      return a.at(i < k / a.order ? i : i + 1, j < k % a.order ? j : j + 1);
    });
    sum += abs(a.entries[k] * TrueDet(minor));
  }
  return mpq_class(sum / abs(TrueDet(a))).get_d();
}

TEST(Condition, IsTheTrueValueAtAnyScaling) {
  std::mt19937_64 random(1);
  for (int n = 1; n <= 12; ++n) {
    for (const Reals& a : {RandomReals(n, random), Hilbert(std::min(n, 6)),
                           Wilkinson(n, 2, random)}) {
      const double truth = TrueCondition(a);
      for (const int spread : {0, 10, 400}) {
        Reals graded = a;
        if (spread > 0) Grade(graded, spread, random);
        // The inverse's error is of the order of the determinant's, and an
        // accepted factorisation may lose 2^20 to the units of rows.
        const double tolerance = Gamma(n) * std::max(n * truth, 0x1p20) * 64;
        ASSERT_LT(tolerance, 1e-4);
        for (const bool exact : {false, true}) {
          EXPECT_NEAR(
              Solve(graded, {.exact = exact, .condition = true}).condition(0) /
                  truth,
              1, tolerance)
              << n << " " << spread;
        }
      }
    }
  }
}

// For tridiag(-1, 2, -1), the inverse's entry (i, j) is i * (n + 1 - j) /
// (n + 1), where 1 <= i <= j.
TEST(Condition, AddsUpOverStripsAndPanels) {
  const int n = 300;
  double truth = 0;
  for (int i = 1; i <= n; ++i) truth += 2.0 * i * (2 * (n - i) + 1) / (n + 1);
  std::mt19937_64 random(2);
  Reals a(n, [](int i, int j) {
    return i == j ? 2 : std::abs(i - j) == 1 ? -1 : 0;
  });
  for (int round = 0; round < 2; ++round) {
    EXPECT_NEAR(Solve(a, {.condition = true}).condition(0) / truth, 1,
                Gamma(n) * truth);
    Grade(a, 300, random);
  }
}

TEST(Warning, TellsTheSameAtAnyScaling) {
  std::mt19937_64 random(3);
  for (const int n : {6, 9, 11}) {
    const double condition = TrueCondition(Hilbert(n));
    for (int round = 0; round < 10; ++round) {
      Reals a = Hilbert(n);
      if (round > 0) Grade(a, 40 * round, random);
      const v1::DetResponse answer = Solve(a, {.exact = false});
      ASSERT_EQ(Alarm(answer) != nullptr, n > 6) << n << " " << round;
      if (n == 6) continue;
      EXPECT_NEAR(Alarm(answer)->condition() / condition, 1, 0.1);
      EXPECT_EQ(Alarm(answer)->digits(),
                static_cast<int>(-std::log10(0x1p-52 * condition)));
    }
  }
}

TEST(Warning, SparesTrianglesAndZerosThatAreCertain) {
  std::mt19937_64 random(4);
  for (const int n : {3, 32, 100}) {
    const Reals dense = RandomReals(n, random);
    const Reals upper(
        n, [&](int i, int j) { return i <= j ? dense.at(i, j) : 0; });
    const Reals lower(n, [&](int i, int j) { return upper.at(j, i); });
    const Reals no_row(
        n, [&](int i, int j) { return i == 1 ? 0 : dense.at(i, j); });
    for (const Reals& a : {upper, lower, no_row}) {
      EXPECT_EQ(Alarm(Solve(a, {.exact = false})), nullptr) << n;
    }
    EXPECT_EQ(Solve(no_row, {.condition = true}).condition(0), HUGE_VAL);
  }
  // This 0 comes from rounding: the determinant is -2^-60.
  const Reals a(2, {1 + 0x1p-30, 1, 1, 1 - 0x1p-30});
  EXPECT_NE(Alarm(Solve(a, {.exact = false})), nullptr);
}

// One of several kinds of matrix that are hard on elimination.
Reals Awkward(int kind, int n, std::mt19937_64& random) {
  Reals a = RandomReals(n, random);
  const auto below = [&](int bound) {
    return static_cast<int>(random() % bound);
  };
  if (kind == 0) return Wilkinson(n, 1 + below(3), random);
  const int scale = below(60);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      double& entry = a.at(i, j);
      // The last row nearly repeats the first.
      if (kind == 1 && i == n - 1)
        entry = a.at(0, j) + std::ldexp(entry, -scale);
      if (kind == 2) entry = std::ldexp(entry, below(2 * scale + 1) - scale);
      if (kind == 3 && i != j && below(n) > 2) entry = 0;
      if (kind == 4 && j > i) entry = 0;
      if (kind == 4 && j == i) entry = std::ldexp(entry, -scale / 6);
    }
  }
  // Exchanges hide the shape.
  for (int i = 1; i < n; ++i) {
    std::swap_ranges(&a.at(i, 0), &a.at(i, 0) + n, &a.at(below(i + 1), 0));
  }
  return a;
}

// "About" six digits, or as many as the warning says, is taken to within one.
TEST(Warning, ComesWithEveryAnswerThatLacksSixDigits) {
  std::mt19937_64 random(5);
  int alarms = 0;
  for (int round = 0; round < 1000; ++round) {
    const int n = 2 + static_cast<int>(random() % (round % 20 < 5 ? 40 : 12));
    Reals a = Awkward(round % 5, n, random);
    mpq_class truth = TrueDet(a);
    if (round % 3 > 0)
      truth = TimesTwoTo(truth, Grade(a, round % 3 == 1 ? 12 : 400, random));
    OnEveryTarget([&] {
      const v1::DetResponse answer = Solve(a, {.exact = false});
      const int digits = Alarm(answer) != nullptr ? Alarm(answer)->digits() : 6;
      if (digits > 1) {
        EXPECT_TRUE(IsClose(answer, truth, std::pow(10, 1 - digits))) << round;
      }
      alarms += digits < 6 ? 1 : 0;
    });
  }
  EXPECT_GT(alarms, 0);
}

// L * U for triangles of ones on the diagonal and about -`pull` off it. No
// pivot is small, and yet the inverse grows as (1 + pull)^n.
Reals WithoutSmallPivots(int n, double lower_pull, double upper_pull,
                         std::mt19937_64& random) {
  const Reals noise = RandomReals(n, random);
  const auto entry = [&](int i, int j, double pull) {
    return i == j ? 1 : -pull * (0.99 + 0.01 * noise.at(i, j));
  };
  return {n, [&](int i, int j) {
            double sum = 0;
            for (int k = 0; k <= std::min(i, j); ++k) {
              sum += entry(i, k, lower_pull) * entry(k, j, upper_pull);
            }
            return sum;
          }};
}

TEST(Default, GivesSixDigitsOfEveryRealMatrixAndNoWarning) {
  std::mt19937_64 random(6);
  int rescued = 0;
  for (int round = 0; round < 900; ++round) {
    const int n = 2 + static_cast<int>(random() % (round % 20 < 5 ? 44 : 14));
    const double pull = std::ldexp(1 + random() % 15, -4);
    Reals a = round % 9 < 5    ? Awkward(round % 9, n, random)
              : round % 9 == 5 ? Hilbert(std::min(n, 20))
              : round % 9 == 6
                  ? Vandermonde(n)
                  : WithoutSmallPivots(
                        n, pull, round % 9 == 7 ? pull : 8 * pull, random);
    mpq_class truth = TrueDet(a);
    if (round % 4 == 0) truth = TimesTwoTo(truth, Grade(a, 8, random));
    OnEveryTarget([&] {
      const v1::DetResponse answer = Solve(a);
      EXPECT_TRUE(IsClose(answer, truth, 1e-6)) << round;
      EXPECT_EQ(Alarm(answer), nullptr) << round;
    });
    rescued += IsClose(Solve(a, {.exact = false}), truth, 1e-6) ? 0 : 1;
  }
  EXPECT_GT(rescued, 100);
}

// The condition passes the limit slowly, and the screen must not let go.
TEST(Default, FindsLostDigitsWhereNoPivotIsSmall) {
  std::mt19937_64 random(7);
  for (const int n : {12, 20, 32, 33, 50}) {
    for (int bits = 16; bits < 60; bits += 4) {
      const double lower = std::min(1.0, std::exp2(0.5 * bits / n) - 1);
      const double upper = std::exp2(1.0 * bits / n) / (1 + lower) - 1;
      const Reals a = WithoutSmallPivots(n, lower, upper, random);
      const mpq_class truth = TrueDet(a);
      OnEveryTarget([&] {
        EXPECT_TRUE(IsClose(Solve(a), truth, 1e-6)) << n << " " << bits;
      });
    }
  }
}

TEST(Default, FindsOneMatrixAmongManyAndLeavesTheOthersAlone) {
  std::mt19937_64 random(8);
  for (const int n : {3, 14, 40}) {
    constexpr int kCount = 301, kHard = 277;
    const Reals hard =
        n == 3 ? Reals(3, {1, 2, 3, 4, 5, 6, 7, 8, 9}) : Hilbert(n);
    std::vector<double> batch;
    for (int m = 0; m < kCount; ++m) {
      const Reals a = m == kHard ? hard : RandomReals(n, random);
      batch.insert(batch.end(), a.entries.begin(), a.entries.end());
    }
    const auto plain =
        Solve(batch.data(), v1::FLOAT64, n, kCount, {.exact = false});
    const auto got = Solve(batch.data(), v1::FLOAT64, n, kCount);
    ASSERT_NE(Alarm(plain), nullptr);
    EXPECT_EQ(Alarm(plain)->first(), kHard);
    EXPECT_EQ(Alarm(plain)->count(), 1);
    EXPECT_TRUE(IsRounded(Solve(hard), TrueDet(hard)));
    EXPECT_EQ(got.log_abs_det(kHard), Solve(hard).log_abs_det(0));
    for (int m = 0; m < kHard; ++m)
      EXPECT_NEAR(got.det(m) / plain.det(m), 1, 1e-9);
  }
}

TEST(Default, WarnsWhereTheExactDeterminantIsPastALimit) {
  const Reals a = Hilbert(60);
  for (const DetLimits& limits :
       {DetLimits{.max_exact_seconds = 1e-3}, {.max_memory_bytes = 1 << 20}}) {
    v1::DetResponse answer;
    Must(Must(DetBatch::Create({60, 60}, InfoOf(v1::FLOAT64), {}, limits))
             .Compute(BytesOf(a.entries.data()), 1, answer));
    EXPECT_NE(Alarm(answer), nullptr);
  }
}

TEST(Default, WarnsOfIllConditionedComplexMatrices) {
  std::mt19937_64 random(9);
  for (const int n : {4, 12, 32, 50}) {
    for (const double pull : {0.01, std::exp2(48.0 / (n - 1)) - 1}) {
      std::vector<double> parts;
      // Only U is ill-conditioned, and multipliers of 0.1 spread that.
      for (const double entry :
           WithoutSmallPivots(n, 0.1, pull, random).entries) {
        parts.insert(parts.end(), {0.6 * entry, 0.8 * entry});
      }
      OnEveryTarget([&] {
        EXPECT_EQ(Alarm(Solve(parts.data(), v1::COMPLEX128, n, 1)) != nullptr,
                  pull > 0.01)
            << n;
      });
    }
  }
}

}  // namespace
}  // namespace tensorwell
