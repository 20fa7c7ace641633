#include "core/random/math.h"

#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "tests/support/every_target.h"
#include "tests/support/true_normal.h"

namespace tensorwell {
namespace {

// Values whose exponents are spread from `low` to `high`.
std::vector<double> Spread(double low, double high, double sign = 1) {
  std::mt19937_64 random(4);
  std::uniform_real_distribution<double> exponent(low, high);
  std::vector<double> values(5003);
  for (double& value : values) value = sign * std::exp2(exponent(random));
  return values;
}

void ExpectUlps(double (*ours)(double), long double (*truth)(long double),
                const std::vector<double>& inputs, double ulps) {
  for (const double x : inputs) {
    const long double expected = truth(x);
    const long double ulp =
        std::fmax(std::abs(expected) * 0x1p-52L, 0x1p-1074L);
    ASSERT_LE(std::abs(ours(x) - expected) / ulp, ulps) << "at " << x;
  }
}

TEST(PortableMath, LogarithmsAndExponentialsAreWithinTwoUlp) {
  ExpectUlps(portable::Log, logl, Spread(-1074, 1023.9), 2);
  ExpectUlps(portable::Log, logl, Spread(-1, 1), 2);
  ExpectUlps(portable::Log1p, log1pl, Spread(-80, 80), 2);
  ExpectUlps(portable::Log1p, log1pl, Spread(-60, -1e-9, -1), 2);
  for (const double sign : {1, -1}) {
    ExpectUlps(portable::Exp, expl, Spread(-60, 9.47, sign), 2);
    ExpectUlps(portable::Expm1, expm1l, Spread(-60, 9.47, sign), 2);
  }
  ExpectUlps(portable::Exp, expl, Spread(9.4, 9.6, -1), 2);
}

TEST(PortableMath, EndsAreExact) {
  EXPECT_EQ(portable::Log(1), 0);
  EXPECT_EQ(portable::Exp(0), 1);
  EXPECT_EQ(portable::Exp(-INFINITY), 0);
  EXPECT_EQ(portable::Exp(710), INFINITY);
  EXPECT_EQ(portable::Expm1(-1e300), -1);
  EXPECT_EQ(portable::Expm1(1e300), INFINITY);
  EXPECT_EQ(portable::NormalTail(INFINITY), 0);
  EXPECT_EQ(portable::NormalTail(-INFINITY), 1);
  EXPECT_EQ(portable::NormalQuantile(0.5), 0);
}

TEST(PortableMath, NormalTailKeepsItsPrecisionFarOut) {
  ExpectUlps(portable::NormalTail, TrueTail, Spread(-10, 5.25), 8);
  ExpectUlps(portable::NormalTail, TrueTail, Spread(-10, 4, -1), 8);
}

TEST(PortableMath, NormalQuantileInvertsTheTrueTail) {
  for (const double lowest : {-1022, -64, -8}) {
    for (const double p : Spread(lowest, -1)) {
      ASSERT_LT(QuantileError(portable::NormalQuantile(p), -p), 1e-14) << p;
    }
  }
  EXPECT_EQ(portable::NormalQuantile(0.75), -portable::NormalQuantile(0.25));
}

TEST(PortableMath, VectorsGiveTheBitsOfScalars) {
  const auto expect_same = [](void (*each)(absl::Span<double>),
                              double (*one)(double)) {
    const std::vector<double> inputs = Spread(-12, -0.01);
    std::vector<double> outputs = inputs;
    each(absl::MakeSpan(outputs));
    for (size_t k = 0; k < inputs.size(); ++k)
      ASSERT_EQ(outputs[k], one(inputs[k]));
  };
  OnEveryTarget([&] {
    expect_same(portable::Log1pEach, portable::Log1p);
    expect_same(portable::ExpEach, portable::Exp);
    expect_same(portable::NormalQuantileEach, portable::NormalQuantile);
  });
}

}  // namespace
}  // namespace tensorwell
