#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/base/text.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {
namespace {

std::string Spec(absl::string_view dtype, int64_t size,
                 absl::string_view params) {
  return absl::Substitute(R"({"shape":["$1"],"dtype":"$0","fixed_sum":{$2}})",
                          dtype, size, params);
}

// Parameter `name` as its exact twin.
std::string Exact(absl::string_view name, absl::int128 value) {
  return absl::StrCat("\"", name, value < 0 ? "_int" : "_uint", "\":\"",
                      FormatInteger(value), "\"");
}

CompiledSpec Compiled(const std::string& spec) {
  return Must(Compile(FromJson<v1::TensorSpec>(spec)));
}

void ExpectSolved(absl::string_view dtype, int64_t size, absl::int128 sum,
                  absl::int128 min, absl::int128 max) {
  const std::string spec =
      Spec(dtype, size,
           absl::StrCat(Exact("sum", sum), ",", Exact("min", min), ",",
                        Exact("max", max)));
  SCOPED_TRACE(spec);
  const std::vector<absl::int128> values = FillIntegers(spec);
  ASSERT_EQ(values.size(), size);
  EXPECT_EQ(std::accumulate(values.begin(), values.end(), absl::int128{0}),
            sum);
  EXPECT_GE(*std::min_element(values.begin(), values.end()), min);
  EXPECT_LE(*std::max_element(values.begin(), values.end()), max);
}

TEST(FixedSumTest, SumAndBoundsHoldForRandomProblems) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const auto size = static_cast<int64_t>(1 + random() % 600);
    const auto cap = static_cast<int64_t>(random() >> 15 >> trial % 49);
    const int64_t min = static_cast<int64_t>(random() % 2001) - 1000;
    const auto excess =
        static_cast<int64_t>(random() % (size * cap + 1)) >> trial % 7 * 2;
    const int64_t sum =
        size * min + (trial % 2 == 0 ? excess : size * cap - excess);
    ExpectSolved("INT64", size, sum, min, min + cap);
  }
}

TEST(FixedSumTest, SumAndBoundsHoldAtTheEdgesOfTheDTypes) {
  for (const int64_t size : {1, 2, 3, 64, 65, 1000}) {
    for (const int64_t sum : {INT64_MIN, int64_t{-1}, int64_t{0}, INT64_MAX}) {
      ExpectSolved("INT64", size, sum, INT64_MIN, INT64_MAX);
    }
    ExpectSolved("INT64", size, INT64_MIN, INT64_MIN, 0);
    ExpectSolved("UINT64", size, UINT64_MAX, 0, UINT64_MAX);
    ExpectSolved("UINT64", size, UINT64_MAX - 64, 0, UINT64_MAX);
    ExpectSolved("INT8", size, -128 * size + 1, -128, 127);
    ExpectSolved("UINT8", size, 255 * size, 0, 255);
  }
}

TEST(FixedSumTest, AnAbsentIntegerMaxIsTheDTypes) {
  EXPECT_EQ(FillIntegers(Spec("INT8", 3, R"("sum":381)")),
            std::vector<absl::int128>(3, 127));
  EXPECT_EQ(Compiled(R"({"fixed_sum":{"sum":7}})").type->name, "int64");
}

TEST(FixedSumTest, APlainSumMayLiePastBothTwins) {
  const std::vector<absl::int128> values =
      FillIntegers(Spec("UINT64", 200, R"("sum":1180591620717411303424)"));
  EXPECT_EQ(std::accumulate(values.begin(), values.end(), absl::int128{0}),
            absl::int128{1} << 70);
}

TEST(FixedSumTest, FarSlicesAgree) {
  const std::string spec =
      Spec("INT64", INT64_MAX, R"("sum":0,"min":-5,"max":9)");
  const std::vector<absl::int128> last = FillIntegers(spec, INT64_MAX - 1000);
  EXPECT_EQ(FillIntegers(spec, INT64_MAX - 77),
            std::vector(last.end() - 77, last.end()));
  EXPECT_EQ(*std::min_element(last.begin(), last.end()), -5);
  EXPECT_EQ(*std::max_element(last.begin(), last.end()), 9);
}

TEST(FixedSumTest, FloatsSumExactlyOnTheirGrid) {
  for (const DTypeInfo& type : AllDTypes()) {
    if (!type.is_float() || type.is_exponent_only()) continue;
    SCOPED_TRACE(type.name);
    const std::vector<double> values = FillDoubles(Spec(
        v1::DType_Name(type.dtype), 999, R"("sum":300,"min":-0.3,"max":1.5)"));
    int64_t steps = 0;
    for (const double value : values) {
      const double scaled = std::ldexp(value, type.mantissa_bits);
      ASSERT_TRUE(value >= -0.3 && value <= 1.5 &&
                  scaled == std::trunc(scaled));
      steps += static_cast<int64_t>(scaled);
    }
    EXPECT_EQ(steps, int64_t{300} << type.mantissa_bits);
  }
}

TEST(FixedSumTest, FloatsWithNoMaxAreLikeAFlatDirichlet) {
  const std::string spec = Spec("FLOAT64", 16384, R"("sum":1)");
  EXPECT_EQ(Compiled(spec).resolved.fixed_sum().max(), 64.0 / 16384);
  const auto beta = [](double x) { return 1 - std::pow(1 - x, 16383); };
  EXPECT_GT(KolmogorovPValue(FillDoubles(spec), beta), 1e-4);
}

TEST(FixedSumTest, AnAbsentMaxCostsAFewFloatsNoPrecision) {
  const auto sum_of = [](const std::string& spec) {
    const std::vector<double> values = FillDoubles(spec);
    return std::accumulate(values.begin(), values.end(), 0.0);
  };
  EXPECT_EQ(sum_of(Spec("FLOAT32", 3, R"("sum":1000001)")), 1000001);
  EXPECT_EQ(sum_of(Spec("FLOAT16", 2, R"("sum":1001)")), 1001);
  EXPECT_EQ(sum_of(Spec("FLOAT8_E4M3FN", 4, R"("sum":1)")), 1);
}

TEST(FixedSumTest, AnAbsentMaxLeavesTheSumInReach) {
  EXPECT_TRUE(
      CompileStatus(Spec("FLOAT64", 100, R"("sum":70,"min":0.7)")).ok());
  EXPECT_EQ(FillDoubles(Spec("FLOAT32", 1, R"("sum":0.1)"))[0], 0.1F);
  EXPECT_EQ(FillDoubles(Spec("BFLOAT16", 1, R"("sum":-0.2,"min":-100)"))[0], 0);
  const std::vector<double> values =
      FillDoubles(Spec("BFLOAT16", 10000, R"("sum":10001,"min":1)"));
  EXPECT_EQ(std::count(values.begin(), values.end(), 1 + 0x1p-7), 128);
}

TEST(FixedSumTest, AnExactSumIsRoundedOnce) {
  // 2^60 + 2^36 + 1, just past the middle between two steps of 2^37.
  const std::vector<double> values = FillDoubles(
      Spec("FLOAT32", 2,
           R"("sum_int":"1152921573326323713","max":1152921504606846976)"));
  EXPECT_EQ(values[0] + values[1], 0x1p60 + 0x1p37);
}

TEST(FixedSumTest, ASumOffTheGridIsRoundedAndSaidToBe) {
  const CompiledSpec compiled =
      Compiled(Spec("BFLOAT16", 4, R"("sum":0.3,"max":1)"));
  EXPECT_EQ(compiled.resolved.fixed_sum().sum(), 38.0 / 128);
  ASSERT_EQ(compiled.notes.size(), 1);
  EXPECT_NE(compiled.notes[0].find("0.296875"), std::string::npos);
  EXPECT_TRUE(Must(Compile(compiled.resolved)).notes.empty());

  const std::string twin = R"("sum_int":"1152921504606846979","max":)";
  EXPECT_TRUE(Compiled(Spec("FLOAT64", 1024, twin + "5e15")).notes.empty());
  EXPECT_EQ(Compiled(Spec("FLOAT64", 1024, twin + "2e16"))
                .resolved.fixed_sum()
                .sum_int(),
            1152921504606846980);
}

TEST(FixedSumTest, FloatsAreRightAtTheEndsOfTheirRange) {
  EXPECT_EQ(FillDoubles(Spec("FLOAT32", 3, R"("sum":0)")),
            std::vector<double>(3));
  EXPECT_EQ(FillDoubles(Spec("FLOAT64", 1, R"("sum":5e-324)"))[0], 5e-324);
  const std::vector<double> wide = FillDoubles(
      Spec("FLOAT64", 2, R"("sum":0,"min":"-Infinity","max":"Infinity")"));
  EXPECT_TRUE(wide[0] == -wide[1] && std::abs(wide[0]) > 1e300);
  // The lower bound is far below one step of the grid, and still holds.
  const std::vector<double> tight = FillDoubles(
      Spec("FLOAT64", 8, R"("sum":2e285,"min":1e-300,"max":1e300)"));
  EXPECT_GT(*std::min_element(tight.begin(), tight.end()), 0);
}

TEST(FixedSumTest, RefusesAnInfeasibleSumWithTheFeasibleRange) {
  EXPECT_TRUE(Refused(
      CompileStatus(Spec("INT64", 3, R"("sum":10,"max":3)")),
      {"3 values of at most 3 cannot sum to 10", "raise max to 4", "[0, 9]"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Spec("INT64", 3, R"("sum":-10,"min":-3,"max":0)")),
              {"lower min to -4", "[-9, 0]"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec("INT8", 3, R"("sum":1e300)")),
                      {"; keep sum in [0, 381]"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec("FLOAT32", 4, R"("sum":10,"max":2)")),
                      {"raise max to 2.5", "[0, 8]"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Spec("FLOAT64", 4, R"("sum":1e308,"max":1e-300)")),
              {"keep sum in"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec("FLOAT32", 4, R"("sum":2,"min":1)")),
                      {"lower min to 0.5", "raise sum to 4"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Spec("INT64", 0, R"("sum":1)")), {"empty"}));
  EXPECT_TRUE(FillBytes(Spec("FLOAT32", 0, R"("sum":0)")).empty());
}

TEST(FixedSumTest, RefusesBadParameters) {
  EXPECT_TRUE(
      Refused(CompileStatus(Spec("INT64", 3, "")), {"sum is required"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Spec("INT64", 3, R"("sum":1.5)")), {"whole"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Spec("INT32", 3, R"("sum":1e17)")), {"sum_int"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec("FLOAT32", 3, R"("sum":"NaN")")),
                      {"sum", "finite"}));
  EXPECT_TRUE(Refused(
      CompileStatus(Spec("FLOAT32", 3, R"("sum":1,"min":"NaN")")), {"min"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Spec("INT64", 3, R"("sum":9,"min":4,"max":2)")),
              {"min", "max"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec("BOOL", 3, R"("sum":1)")), {"bool"}));
}

TEST(FixedSumTest, BytesArePinned) {
  ExpectStable(R"({"shape":[50,101],"seed":1,"fixed_sum":{"sum":50000}})",
               "b56520a1a9c80334");
  ExpectStable(Spec("INT8", 5000, R"("sum":-400,"min":-5,"max":5)"),
               "bcfd1f40d31d9f88");
  ExpectStable(Spec("UINT8", 5000, R"("sum":3000,"max":1)"),
               "6b7e36cb391c56c0");
  ExpectStable(Spec("UINT8", 5000, R"("sum":7000,"max":3)"),
               "51fe6a9f7569847e");
  ExpectStable(Spec("INT16", 5000, R"("sum":10000,"max":4)"),
               "1834c9d3c9deca8e");
  ExpectStable(Spec("INT64", 5000, R"("sum":1,"min":-1e30)"),
               "d84979a65797a01d");
  ExpectStable(Spec("FLOAT64", 5000, R"("sum":0.7)"), "5172f585a37f4f86");
  ExpectStable(Spec("BFLOAT16", 5000, R"("sum":1000.1,"min":-1,"max":1)"),
               "0f8a5efaf8375bdd");
}

}  // namespace
}  // namespace tensorwell
