#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "tests/core/det/det_testing.h"

namespace tensorwell {
namespace {

// The first modulus that the residues use.
constexpr int64_t kFirstPrime = (int64_t{1} << 59) + 131;

void ExpectDigits(const Integers& a) {
  EXPECT_EQ(Solve(a).exact(0), TrueDet(a).get_str());
}

// Sylvester's matrices meet Hadamard's bound, so these determinants lie on both
// sides of 2^127 with no slack in the bound.
TEST(Exact, IsRightWhereTheShortcutEnds) {
  for (const int n : {2, 4, 8, 16}) {
    const double edge = std::exp2(127.0 / n) / std::sqrt(n);
    for (int percent = 30; percent < 140; ++percent) {
      const double factor = percent / 100.0;
      const auto size = static_cast<int64_t>(std::min(edge * factor, 9.2e18));
      ExpectDigits({n, [&](unsigned i, unsigned j) {
                      return std::popcount(i & j) % 2 == 0 ? size : -size;
                    }});
    }
  }
  ExpectDigits({2, {INT64_MIN, INT64_MIN, INT64_MAX, INT64_MIN}});
  ExpectDigits({1, std::vector{INT64_MIN}});
}

TEST(Exact, ShortcutHandlesEvenPivots) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    Integers a = RandomIntegers(2 + round % 5, 3, random);
    for (int64_t& entry : a.entries) entry *= int64_t{1} << random() % 16;
    ExpectDigits(a);
  }
}

TEST(Exact, ProvesLargeMatricesSingular) {
  std::mt19937_64 random(2);
  for (const int rank : {1, 50, 99}) {
    Integers a = RandomIntegers(100, 50, random);
    for (int i = 0; i < 100; ++i) {
      for (int j = 0; j < 100 - rank; ++j)
        a.at(i, j) = j * a.at(i, 99) - a.at(i, 100 - rank);
    }
    EXPECT_EQ(Solve(a).exact(0), "0");
  }
}

TEST(Exact, IsNotFooledByAMultipleOfItsPrime) {
  std::mt19937_64 random(3);
  for (const int rows : {1, 64}) {
    Integers a = RandomIntegers(64, 4, random);
    for (int k = 0; k < rows * 64; ++k) a.entries[k] *= kFirstPrime;
    for (int k = rows * 64; k < 64 * 64; ++k) a.entries[k] *= kFirstPrime - 2;
    ExpectDigits(a);
  }
}

TEST(Exact, RoundsTiesToEven) {
  for (const double tail : {-3.0, -1.0, 1.0, 3.0}) {
    for (const double nudge : {1.0, 1 + 0x1p-52, 1 - 0x1p-53}) {
      for (const int scale : {0, -1060, -1074, -1075, -1128, 970, 971}) {
        const Reals a(
            3, {0x1p53, tail, 0, nudge, 1, 0, 0, 0, std::ldexp(1, scale / 2)});
        Reals scaled = a;
        for (int j = 0; j < 2; ++j)
          scaled.at(0, j) = std::ldexp(a.at(0, j), scale - scale / 2);
        EXPECT_TRUE(IsRounded(Solve(scaled, {.exact = true}), TrueDet(scaled)));
      }
    }
  }
}

// 2^-1075 is halfway between 0 and the least double; 2^-1200 more decides.
TEST(Exact, RoundsASubnormalOnce) {
  for (const double odd : {1.0, 3.0, -5.0}) {
    for (const double nudge : {-0x1p-600, 0.0, 0x1p-600}) {
      const Reals a(2, {odd * 0x1p-500, nudge, 0x1p-600, 0x1p-575});
      EXPECT_TRUE(IsRounded(Solve(a, {.exact = true}), TrueDet(a)));
    }
  }
}

TEST(Exact, RoundsEntriesOfAnyMagnitude) {
  std::mt19937_64 random(4);
  for (int round = 0; round < 2000; ++round) {
    Reals a = RandomReals(round < 2 ? 18 : 1 + round % 4, random);
    const int spread = round % 3 == 0 ? 2090 : 4;
    const int least = static_cast<int>(random() % (2097 - spread)) - 1074;
    for (double& entry : a.entries) {
      entry = std::ldexp(entry, least + static_cast<int>(random() % spread));
    }
    EXPECT_TRUE(IsRounded(Solve(a, {.exact = true}), TrueDet(a)));
  }
}

// The multiple of the dtype's spacing at `value` that is nearest, ties to even.
double NearestIn(const DTypeInfo& type, const mpq_class& value) {
  if (value == 0) return 0;
  // GMP truncates, which keeps the exponent.
  const int exponent = std::max(std::ilogb(value.get_d()), type.min_exponent) -
                       type.mantissa_bits;
  const mpq_class steps = TimesTwoTo(abs(value), -exponent);
  mpz_class whole(steps);
  const int side = cmp(2 * (steps - whole), 1);
  if (side > 0 || (side == 0 && whole % 2 == 1)) ++whole;
  const double nearest = std::ldexp(whole.get_d(), exponent);
  return sgn(value) * (nearest > type.max_finite ? HUGE_VAL : nearest);
}

// Each determinant is a tie in the dtype, or beside one by less than a double
// can show. The ties run from the subnormals to the edge of overflow.
TEST(Exact, RoundsOnceToANarrowDType) {
  std::mt19937_64 random(6);
  for (const DTypeInfo& type : AllDTypes()) {
    if (!type.is_float() || type.is_exponent_only() || type.bits == 64)
      continue;
    SCOPED_TRACE(std::string(type.name));
    const int top = std::ilogb(type.max_finite);
    std::vector<double> ties = {
        type.min_positive() / 2, 1.5 * type.min_positive(),
        type.max_finite + std::ldexp(0.5, top - type.mantissa_bits)};
    while (ties.size() < 60) {
      const auto octave =
          static_cast<int>(random() % (top - type.min_exponent + 1));
      const auto steps =
          static_cast<double>(random() % (2 << type.mantissa_bits));
      ties.push_back(std::ldexp(
          steps + 0.5, type.min_exponent + octave - type.mantissa_bits));
    }
    for (const double tie : ties) {
      for (const double nudge : {0.0, 0x1p-54, -0x1p-54, 0x1p-700, -0x1p-700}) {
        const double sign = random() % 2 == 0 ? 1 : -1;
        const Reals a(2, {tie, tie, sign * nudge, sign});
        EXPECT_EQ(Solve(a, {.exact = true, .round_to = type.dtype}).det(0),
                  NearestIn(type, TrueDet(a)))
            << tie << " " << nudge;
      }
    }
  }
}

TEST(Exact, WarnsOfTheRangeOfTheDTypeAskedFor) {
  for (const double size : {1e-300, 1e-3, 1e3, 1e300}) {
    const v1::DetResponse got =
        Solve(Reals(2, {-size, 0, 0, size}),
              {.exact = true, .round_to = v1::FLOAT8_E4M3FN});
    EXPECT_EQ(got.det(0), size < 1 ? 0 : -HUGE_VAL);
    EXPECT_EQ(got.sign(0), -1);
    EXPECT_NE(WarningOf(got, v1::DetWarning::OUT_OF_RANGE), nullptr);
  }
}

TEST(Exact, IsSafeOnManyThreads) {
  std::mt19937_64 random(5);
  const Integers a = RandomIntegers(30, 64, random);
  const std::string truth = TrueDet(a).get_str();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] { EXPECT_EQ(Solve(a).exact(0), truth); });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace tensorwell
