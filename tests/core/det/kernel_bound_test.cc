#include "core/det/kernel_bound.h"

#include <cmath>
#include <random>
#include <utility>

#include "tests/core/det/det_testing.h"

namespace tensorwell {
namespace {

struct Kernel {
  bool transposes = false;
  bool adds_logarithms = false;
  int mantissa_bits = 24;  // Of the multipliers.
};

// Elimination with partial pivoting in float32.
double DetOf(const Reals& given, const Kernel& kernel) {
  Square<float> a(given.order, [&](int i, int j) {
    return static_cast<float>(kernel.transposes ? given.at(j, i)
                                                : given.at(i, j));
  });
  const auto shorten = [&](float value) {
    if (value == 0) return value;
    const int shift = kernel.mantissa_bits - 1 - std::ilogb(value);
    return std::ldexp(std::round(std::ldexp(value, shift)), -shift);
  };
  double product = 1;  // Of float32's precision, but not its range.
  float log = 0;
  for (int k = 0; k < a.order; ++k) {
    int best = k;
    for (int i = k; i < a.order; ++i) {
      if (std::abs(a.at(i, k)) > std::abs(a.at(best, k))) best = i;
    }
    for (int j = 0; j < a.order; ++j) std::swap(a.at(k, j), a.at(best, j));
    if (a.at(k, k) == 0) return 0;
    int exponent = 0;
    const auto mantissa = static_cast<float>(
        std::frexp(best == k ? product : -product, &exponent));
    product = std::ldexp(static_cast<double>(mantissa * a.at(k, k)), exponent);
    log += std::log(std::abs(a.at(k, k)));
    for (int i = k + 1; i < a.order; ++i) {
      const float multiplier = shorten(a.at(i, k) / a.at(k, k));
      for (int j = k + 1; j < a.order; ++j)
        a.at(i, j) -= multiplier * a.at(k, j);
    }
  }
  return kernel.adds_logarithms ? std::copysign(std::exp(double{log}), product)
                                : product;
}

det::KernelBound BoundOf(const Reals& a) {
  return Must(det::BoundKernelError(BytesOf(a.entries.data()),
                                    InfoOf(v1::FLOAT64), a.order,
                                    /*unit=*/0x1p-24));
}

double AllowedFor(const Reals& a, double truth) {
  const det::KernelBound bound = BoundOf(a);
  return bound.relative * std::abs(truth) + bound.absolute;
}

TEST(KernelBound, HoldsForRightKernelsOnHardMatrices) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 300; ++round) {
    const int n = 1 + round % 23;
    Reals graded = RandomReals(n, random);
    Grade(graded, 10, random);
    const Reals plain = RandomReals(n, random);
    const Reals rank_two(n, [&](int i, int j) {
      return plain.at(0, i) * plain.at(0, j) +
             plain.at(i, 0) * plain.at(j, n - 1);
    });
    const Reals repeating(
        n, [&](int i, int j) { return i == j ? 1.1 + round : 0.1; });
    for (const Reals& a : {plain, graded, rank_two, repeating, Hilbert(n),
                           Wilkinson(n, 2, random)}) {
      const double truth = Solve(a, {.exact = true}).det(0);
      const double allowed = AllowedFor(a, truth);
      for (const Kernel& kernel : {Kernel{}, Kernel{.transposes = true},
                                   Kernel{.adds_logarithms = true}}) {
        ASSERT_LE(std::abs(DetOf(a, kernel) - truth), allowed) << round;
      }
    }
  }
}

TEST(KernelBound, CatchesMultipliersOfTheWidthOfFloat16) {
  std::mt19937_64 random(2);
  int caught = 0;
  for (int round = 0; round < 100; ++round) {
    const Reals a = RandomReals(3 + round % 6, random);
    const double truth = TrueDet(a).get_d();
    caught +=
        std::abs(DetOf(a, {.mantissa_bits = 11}) - truth) > AllowedFor(a, truth)
            ? 1
            : 0;
  }
  EXPECT_GE(caught, 80);
}

TEST(KernelBound, IsSmallForASmallSingularMatrix) {
  EXPECT_LT(AllowedFor(Reals(3, {1, 2, 3, 4, 5, 6, 7, 8, 9}), 0), 0.01);
  EXPECT_EQ(AllowedFor(Reals(2, {0, 0, 0, 4}), 0), 0);
}

// Two singular values are small, which costs cofactors far more than it costs
// elimination.
TEST(KernelBound, HoldsForCofactors) {
  std::mt19937_64 random(3);
  for (int round = 0; round < 100; ++round) {
    Reals a = RandomReals(3, random);
    for (double& entry : a.entries) entry = static_cast<float>(1 + entry / 256);
    const auto at = [&](int i, int j) {
      return static_cast<float>(a.at(i, j % 3));
    };
    float det = 0;
    for (int j = 0; j < 3; ++j) {
      det += at(0, j) *
             (at(1, j + 1) * at(2, j + 2) - at(1, j + 2) * at(2, j + 1));
    }
    const double truth = TrueDet(a).get_d();
    EXPECT_LE(std::abs(det - truth), AllowedFor(a, truth));
  }
}

}  // namespace
}  // namespace tensorwell
