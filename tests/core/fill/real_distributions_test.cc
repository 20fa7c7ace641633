#include <cfloat>
#include <cmath>
#include <tuple>

#include "absl/strings/str_format.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/scripted_words.h"
#include "tests/support/true_normal.h"

namespace tensorwell {
namespace {

long double UAt(const char* family, int64_t index) {
  return FractionAt(*OpenStream(0, family, ""), index);
}

std::string Truncated(double mean, double std, double low, double high,
                      int count = 500) {
  return absl::StrFormat(R"({"shape":[%d],"dtype":"FLOAT64","truncated_normal":
      {"mean":%.17g,"std":%.17g,"low":%.17g,"high":%.17g}})",
                         count, mean, std, low, high);
}

long double TruncatedCdf(long double x, long double a, long double b) {
  if (a + b < 0) return 1 - TruncatedCdf(-x, -b, -a);
  return (TrueTail(a) - TrueTail(x)) / (TrueTail(a) - TrueTail(b));
}

TEST(TruncatedNormal, IsTheQuantileWhereverTheIntervalLies) {
  for (const auto& [a, b, tolerance] :
       std::initializer_list<std::tuple<double, double, double>>{
           {-2, 2, 1e-14},
           {-100, 100, 1e-14},
           {-0.5, 3, 1e-14},
           {8, 9, 1e-12},
           {-9, -8, 1e-12},
           {29.9, 1e300, 1e-11},
           {30, 1e300, 1e-11},
           {100, 100.01, 1e-11},
           {-60, -50, 1e-11},
           {1, 1.0005, 1e-11},
           {-1e-4, 2e-4, 1e-13},
           {1, 1.001, 1e-11}}) {
    const auto got = FillDoubles(Truncated(0, 1, a, b));
    for (int i = 0; i < 500; ++i) {
      ASSERT_LT(
          std::abs(TruncatedCdf(got[i], a, b) - UAt("truncated_normal", i)),
          tolerance)
          << a << ", " << b;
    }
  }
}

TEST(TruncatedNormal, HasTheRightLimitsAtExtremeParameters) {
  const auto flat = FillDoubles(Truncated(0, 1e308, 0, 1e-300));
  const auto steep = FillDoubles(Truncated(-1e12, 1, 0, 1));
  const auto steeper = FillDoubles(Truncated(-1e200, 1, 0, 1));
  const auto flat_far_out = FillDoubles(Truncated(-1e3, 1e-100, 0, 1e-300));
  const auto pinned = FillDoubles(Truncated(0, 5e-324, 1, 2));
  const auto huge = FillDoubles(Truncated(-1e308, 1e308, -1.5e308, 1.5e308));
  for (int i = 0; i < 500; ++i) {
    const auto u = static_cast<double>(UAt("truncated_normal", i));
    ASSERT_NEAR(flat[i] * 1e300, u, 1e-14);
    ASSERT_NEAR(steep[i] * 1e12, -std::log1p(-u), 1e-11);
    ASSERT_NEAR(steeper[i] * 1e200, -std::log1p(-u), 1e-11);
    ASSERT_NEAR(flat_far_out[i] * 1e300, u, 1e-14);
    ASSERT_EQ(pinned[i], 1);
    ASSERT_NEAR(
        static_cast<double>(TruncatedCdf(huge[i] / 1e308 + 1, -0.5, 2.5)), u,
        1e-14);
  }
}

TEST(TruncatedNormal, KeepsBothTailsAndBothBounds) {
  const auto options = Scripted(
      Fractions({{0, 0, 0, 1, 0}, {~0U, ~0U, ~0U, ~1U, ~0U}, {0}, {~0U}}));
  const auto wide = FillDoubles(Truncated(0, 0.02, -2, 2, 4), 0, -1, options);
  EXPECT_LT(QuantileError(wide[0] / 0.02, -0x1p-128L), 1e-13);
  EXPECT_LT(QuantileError(wide[1] / 0.02, 0x1p-128L), 1e-13);
  for (const double low : {8, 50, -51}) {
    const auto ends =
        FillDoubles(Truncated(0, 1, low, low + 1, 4), 2, 2, options);
    EXPECT_NEAR(ends[0], low, 1e-11);
    EXPECT_NEAR(ends[1], low + 1, 1e-11);
    EXPECT_TRUE(ends[0] >= low && ends[1] < low + 1);
  }
}

TEST(TruncatedNormal, FitsItsLaw) {
  EXPECT_GT(
      KolmogorovPValue(
          FillDoubles(
              R"({"shape":[50000],"truncated_normal":{"mean":1,"std":2}})"),
          [](double x) { return TruncatedCdf((x - 1) / 2, -1.5, 0.5); }),
      1e-3);
}

TEST(LogUniform, IsTheQuantileAtAnyWidth) {
  for (const auto& [low, high, tolerance] :
       std::initializer_list<std::tuple<double, double, double>>{
           {1e-30, 1e30, 1e-13},
           {DBL_MIN, DBL_MAX, 1e-12},
           {1e30, 1.000001e30, 1e-15}}) {
    const auto got = FillDoubles(absl::StrFormat(
        R"({"shape":[500],"dtype":"FLOAT64","log_uniform":{"low":%.17g,"high":%.17g}})",
        low, high));
    for (int i = 0; i < 500; ++i) {
      const long double expected =
          low *
          std::pow(static_cast<long double>(high) / low, UAt("log_uniform", i));
      ASSERT_LT(std::abs(got[i] / expected - 1), tolerance) << low;
    }
  }
}

TEST(LogUniform, FitsItsLawOverTheDTypesRange) {
  EXPECT_GT(
      KolmogorovPValue(
          FillDoubles(
              R"({"shape":[50000],"log_uniform":{"low":1,"high":1e300}})"),
          [](double x) { return std::log2(x) / 128; }),
      1e-3);
}

TEST(VarianceScaling, IsANormalOrAUniformWithPyTorchsFans) {
  const auto fill = [](const std::string& strategy) {
    return FillBytes(R"({"shape":[12,4,2,2],)" + strategy + "}");
  };
  EXPECT_TRUE(fill(R"("variance_scaling":{"gain":2})") ==
              fill(R"("normal":{"std":0.5})"));
  EXPECT_TRUE(fill(R"("variance_scaling":{"fan":"OUT","uniform":true})") ==
              fill(R"("uniform":{"low":-0.25,"high":0.25})"));
  EXPECT_TRUE(fill(R"("variance_scaling":{"gain":0,"uniform":true})") ==
              fill(R"("constant":{})"));
  EXPECT_GT(
      KolmogorovPValue(
          FillDoubles(R"({"shape":[50,150],"variance_scaling":{"fan":"AVG"}})"),
          [](double x) { return TrueTail(-x * 10); }),
      1e-3);
  EXPECT_TRUE(FillBytes(R"({"shape":[3,0],"variance_scaling":{}})").empty());
}

TEST(RealDistributions, RefusalsNameTheCause) {
  EXPECT_TRUE(Refused(CompileStatus(Truncated(0, 0, -1, 1)), {"std (0)"}));
  EXPECT_TRUE(Refused(CompileStatus(Truncated(0, 1, 3, 2)), {"low (3)"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"log_uniform":{"low":0,"high":1}})"),
                      {"above 0"}));
  EXPECT_TRUE(
      Refused(CompileStatus(R"({"log_uniform":{"low":1}})"), {"required"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"shape":[3],"variance_scaling":{}})"),
                      {"2 axes"}));
  EXPECT_TRUE(Refused(
      CompileStatus(R"({"shape":[3,3],"dtype":"INT8","variance_scaling":{}})"),
      {"float dtype"}));
}

TEST(RealDistributions, AreStable) {
  ExpectStable(R"({"shape":[50,61],"truncated_normal":{}})",
               "78d09d4e0aa720dc");
  ExpectStable(Truncated(0, 1, 8, 9, 999), "ce19279082812081");
  ExpectStable(Truncated(1, 2, -200, -99, 999), "e7d6d7323a3e3c0d");
  ExpectStable(
      R"({"shape":[999],"dtype":"INT64","truncated_normal":{"std":1e19,"low":-1e30,"high":1e30}})",
      "a550312f5f330fb7");
  ExpectStable(
      R"({"shape":[50,61],"dtype":"FLOAT64","log_uniform":{"low":1e-30,"high":1e30}})",
      "43e3d286181e1245");
  ExpectStable(
      R"({"shape":[50,61],"dtype":"FLOAT16","variance_scaling":{"uniform":true}})",
      "59078e3ba097adb1");
}

}  // namespace
}  // namespace tensorwell
