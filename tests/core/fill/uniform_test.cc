#include <cfloat>
#include <cmath>
#include <random>

#include "absl/strings/str_format.h"
#include "core/tensor/element.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/every_target.h"
#include "tests/support/scripted_words.h"

namespace tensorwell {
namespace {

using Integers = std::vector<absl::int128>;
constexpr uint32_t kOnes = 0xFFFFFFFF;

// The elements at the two ends of u's range.
std::vector<double> Ends(const std::string& dtype, const std::string& params) {
  return FillDoubles(
      absl::StrFormat(R"({"shape":[2],"dtype":"%s","uniform":{%s}})", dtype,
                      params),
      0, -1, Scripted(Fractions({{0}, {kOnes}})));
}

// floor(n * u) from four planes, by schoolbook multiplication.
absl::uint128 Scaled(absl::uint128 n, const WordSource& words, int64_t index) {
  absl::uint128 carry = 0;
  for (int plane = 3; plane >= 0; --plane)
    carry = (n * words.Word(0, plane, index) + carry) >> 32;
  return carry;
}

TEST(UniformIntegers, AreTheFloorOfNTimesU) {
  const auto words = OpenStream(5, "uniform", "");
  for (const uint64_t high : std::initializer_list<uint64_t>{
           0, 6, 999, (1 << 24) - 2, 1 << 24, (1U << 31) - 1, 3000000000, kOnes,
           (1ULL << 52) - 2, (1ULL << 53) + 1, UINT64_MAX / 3, UINT64_MAX - 1,
           UINT64_MAX}) {
    Integers expected;
    for (int64_t i = 0; i < 5003; ++i)
      expected.emplace_back(Scaled(absl::uint128{high} + 1, *words, i));
    OnEveryTarget([&] {
      EXPECT_EQ(FillIntegers(absl::StrFormat(
                    R"({"shape":[5003],"dtype":"UINT64","seed":5,
          "uniform":{"high_uint":"%d","inclusive":true}})",
                    high)),
                expected)
          << high;
    });
  }
}

TEST(UniformIntegers, ACarryTravelsThroughAnyNumberOfPlanes) {
  constexpr uint32_t kThird = 0x55555555;
  std::vector<uint32_t> above(20, kThird), below(20, kThird);
  above.push_back(kThird + 1);
  below.push_back(kThird - 1);
  const auto options = Scripted(
      Fractions({above, below, {kThird, kOnes}, {kThird, 0}, {kThird}}));
  for (const int64_t third : {1LL, 1LL << 30, 1LL << 60}) {
    OnEveryTarget([&] {
      const Integers got = FillIntegers(
          absl::StrFormat(
              R"({"shape":[5],"dtype":"INT64","uniform":{"high_int":"%d"}})",
              3 * third),
          0, -1, options);
      EXPECT_EQ(got[0], third);
      EXPECT_EQ(got[1], third - 1);
      EXPECT_GE(got[2], third);
      EXPECT_LT(got[3], third);
      EXPECT_EQ(got[4], third - 1);
    });
  }
}

TEST(UniformIntegers, FitTheirLaw) {
  std::vector<int64_t> counts(7);
  for (
      const double value : FillDoubles(
          R"({"shape":[70000],"dtype":"INT8","uniform":{"low":-3,"high":4}})")) {
    ++counts.at(static_cast<size_t>(value + 3));
  }
  EXPECT_GT(ChiSquarePValue(counts, std::vector<double>(7, 1.0 / 7)), 1e-3);
}

TEST(Uniform, DefaultSpansEachIntegerDTypeAndTheUnitInterval) {
  for (const DTypeInfo& type : AllDTypes()) {
    const std::string spec = absl::StrFormat(R"({"shape":[2],"dtype":%d})",
                                             static_cast<int>(type.dtype));
    const auto options = Scripted(Fractions({{0}, {kOnes}}));
    if (!type.is_real()) continue;
    if (type.is_float()) {
      const std::vector<double> ends = FillDoubles(spec, 0, -1, options);
      EXPECT_LE(ends[0], 0x1p-33);
      EXPECT_FALSE(std::signbit(ends[0]));
      // In float4_e2m1fn, the values below 1 are subnormal.
      EXPECT_EQ(ends[1], 1 - std::max(std::ldexp(1, -type.mantissa_bits - 1),
                                      type.min_positive()));
    } else {
      EXPECT_EQ(FillIntegers(spec, 0, -1, options),
                (Integers{type.min_integer(), type.max_integer()}));
    }
  }
}

TEST(Uniform, KeepsToTheAllowedValues) {
  using V = std::vector<double>;
  EXPECT_EQ(Ends("INT8", ""), (V{0, 1}));
  EXPECT_EQ(Ends("INT8", R"("low":-2.5,"high":2.5)"), (V{-2, 2}));
  EXPECT_EQ(Ends("UINT8", R"("low":-50,"high":1e30)"), (V{0, 255}));
  EXPECT_EQ(Ends("BOOL", R"("high":1)"), (V{0, 0}));
  EXPECT_EQ(Ends("FLOAT16", R"("low":"-Infinity","high":1e9)"),
            (V{-65504, 65504}));
  EXPECT_EQ(Ends("FLOAT64", R"("low":"-Infinity","high":"Infinity")"),
            (V{-DBL_MAX, DBL_MAX}));
  EXPECT_EQ(Ends("FLOAT64", R"("high":1.5e-323)"), (V{0, 2 * DBL_TRUE_MIN}));
  EXPECT_EQ(Ends("FLOAT32", R"("low":1,"high":2,"inclusive":true)"), (V{1, 2}));
  EXPECT_EQ(Ends("FLOAT8_E5M2", R"("low":-1,"high":0)"), (V{-1, -0x1p-16}));
  // bfloat16 has 177/256, 178/256 and 179/256 here; 0.7 rounds down to the
  // last.
  EXPECT_EQ(Ends("BFLOAT16", R"("low":0.688,"high":0.7)"),
            (V{177. / 256, 178. / 256}));
  EXPECT_EQ(Ends("BFLOAT16", R"("low":0.699,"high":0.7)"),
            (V{179. / 256, 179. / 256}));
}

TEST(UniformFloats, AreWithinTwoUlpOfTheLargerBound) {
  const auto words = OpenStream(0, "uniform", "");
  std::mt19937_64 random(5);
  std::uniform_real_distribution<double> any(-2, 2);
  for (int trial = 0; trial < 100; ++trial) {
    const DTypeInfo& type = InfoOf(trial % 2 == 0 ? v1::FLOAT32 : v1::FLOAT64);
    const double size = trial % 3 == 0 ? type.max_finite / 2 : 1;
    const double a = any(random) * size, b = any(random) * size;
    const long double low = std::min(a, b), high = std::max(a, b);
    const double ulp =
        std::ldexp(1, std::ilogb(std::max(-low, high)) - type.mantissa_bits);
    const std::vector<double> got = FillDoubles(absl::StrFormat(
        R"({"shape":[500],"dtype":%d,"uniform":{"low":%.17g,"high":%.17g}})",
        static_cast<int>(type.dtype), low, high));
    for (int i = 0; i < 500; ++i) {
      const long double u = FractionAt(*words, i);
      ASSERT_LE(std::abs(got[i] - (low + (high - low) * u)), 2 * ulp);
    }
  }
}

TEST(UniformFloats, FitTheirLaw) {
  EXPECT_GT(
      KolmogorovPValue(
          FillDoubles(R"({"shape":[50000],"uniform":{"low":-1,"high":3}})"),
          [](double x) { return (x + 1) / 4; }),
      1e-3);
}

TEST(Uniform, RefusalsNameTheCause) {
  const auto status = [](const std::string& dtype, const std::string& params) {
    return CompileStatus(
        absl::StrFormat(R"({"dtype":"%s","uniform":{%s}})", dtype, params));
  };
  EXPECT_EQ(status("FLOAT32", R"("low":2)").message(),
            "uniform: low (2) must be below high (1)");
  EXPECT_TRUE(Refused(status("FLOAT32", R"("high":"NaN")"), {"high is nan"}));
  EXPECT_TRUE(
      Refused(status("INT8", R"("low":0.2,"high":0.8)"), {"no value of int8"}));
  EXPECT_TRUE(
      Refused(status("UINT8", R"("low":300,"high":400)"), {"0 to 255"}));
  EXPECT_TRUE(Refused(status("BFLOAT16", R"("low":257,"high":258)"),
                      {"no value of bfloat16"}));
  EXPECT_TRUE(Refused(status("INT64", R"("high":1e18)"), {"high_int"}));
  EXPECT_TRUE(Refused(status("UINT64", R"("high":1e19)"), {"high_uint"}));
}

TEST(UniformStep, GivesTheIntegersOfTheSameStreamTimesTheStep) {
  const Integers factors = FillIntegers(
      R"({"shape":[3001],"dtype":"INT64","uniform":{"low":-16,"high":16}})");
  std::vector<double> expected;
  for (const absl::int128 factor : factors)
    expected.push_back(static_cast<double>(factor) / 4);
  OnEveryTarget([&] {
    EXPECT_EQ(FillDoubles(R"({"shape":[3001],"dtype":"BFLOAT16",
        "uniform":{"low":-4.1,"high":4,"step":0.25}})"),
              expected);
  });
}

TEST(UniformStep, ReachesBothEnds) {
  using Doubles = std::vector<double>;
  EXPECT_EQ(Ends("FLOAT16", R"("low":-7,"high":6,"step":3)"), Doubles({-6, 3}));
  EXPECT_EQ(Ends("BFLOAT16", R"("high":256,"step":1,"inclusive":true)"),
            Doubles({0, 256}));
  EXPECT_EQ(Ends("FLOAT64", R"("low":5e-324,"high":3e18,"step":1e18)"),
            Doubles({1e18, 2e18}));
}

TEST(UniformStep, IsRefusedIfAMultipleWouldBeRounded) {
  const auto status = [](const char* dtype, const char* params) {
    return Compile(FromJson<v1::TensorSpec>(absl::StrFormat(
                       R"({"dtype":"%s","uniform":{%s}})", dtype, params)))
        .status();
  };
  for (const auto& [dtype, params] :
       {std::pair{"BFLOAT16", R"("high":258,"step":1)"},
        {"BFLOAT16", R"("low":-258,"high":0,"step":1)"},
        {"FLOAT64", R"("step":0.1)"},
        {"FLOAT64", R"("high":1e300,"step":1)"},
        {"FLOAT16", R"("high":1e-7,"step":2.98023223876953125e-8)"}}) {
    EXPECT_TRUE(Refused(status(dtype, params), {"every multiple"})) << params;
  }
  EXPECT_TRUE(Refused(status("INT8", R"("step":0.5)"), {"whole number"}));
  EXPECT_TRUE(Refused(status("FLOAT32", R"("step":0)"), {"above 0"}));
  EXPECT_TRUE(Refused(status("FLOAT32", R"("step":"NaN")"), {"step"}));
  EXPECT_TRUE(
      Refused(status("INT8", R"("low":1,"high":4,"step":4)"), {"no multiple"}));
}

TEST(Uniform, IsStable) {
  ExpectStable(R"({"shape":[7,33,41]})", "af21be784119887c");
  ExpectStable(
      R"({"shape":[5003],"dtype":"FLOAT64","uniform":{"low":-0.1,"high":7}})",
      "f23bc265298ac4d9");
  ExpectStable(
      R"({"shape":[5003],"dtype":"FLOAT8_E4M3FN","uniform":{"low":-1e9,"high":0.7}})",
      "2db7268e4c4be362");
  ExpectStable(R"({"shape":[50,103],"dtype":"INT16"})", "84af9fe156931d62");
  ExpectStable(R"({"shape":[50,103],"dtype":"INT64"})", "84f906a16ab495c7");
  ExpectStable(
      R"({"shape":[50,103],"dtype":"UINT32","uniform":{"low":7,"high":16000000}})",
      "b5aa576bfddad4c9");
}

}  // namespace
}  // namespace tensorwell
