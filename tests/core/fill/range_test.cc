#include <cfloat>
#include <cmath>

#include "absl/strings/str_format.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {
namespace {

using Values = std::vector<double>;

std::string Range(int64_t count, const std::string& dtype,
                  const std::string& params) {
  return absl::StrFormat(R"({"shape":["%d"],"dtype":"%s","range":{%s}})", count,
                         dtype, params);
}

std::string Constant(const std::string& dtype, const std::string& params) {
  return absl::StrFormat(R"({"dtype":"%s","constant":{%s}})", dtype, params);
}

TEST(Range, IntegersRoundTowardLow) {
  EXPECT_EQ(FillDoubles(Range(3, "INT8", "")), (Values{0, 1, 2}));
  EXPECT_EQ(FillDoubles(Range(6, "INT8", R"("high":4)")),
            (Values{0, 0, 1, 2, 2, 3}));
  EXPECT_EQ(FillDoubles(Range(6, "INT8", R"("low":4,"high":0)")),
            (Values{4, 4, 3, 2, 2, 1}));
  EXPECT_EQ(FillDoubles(Range(4, "UINT8", R"("high":256)")),
            (Values{0, 64, 128, 192}));
  EXPECT_EQ(
      FillDoubles(Range(1, "INT8", R"("low":5,"high":9,"inclusive":true)")),
      Values{5});
}

TEST(Range, IntegersAreExactAtAnyIndex) {
  constexpr int64_t kFirst = INT64_MAX - 3000;
  const auto got = FillIntegers(
      Range(INT64_MAX, "UINT64",
            R"("low_uint":"18446744073709551615","high":0,"inclusive":true)"),
      kFirst);
  for (int64_t k = 0; k < 3000; ++k) {
    ASSERT_EQ(absl::uint128(got[k]), UINT64_MAX - absl::uint128{UINT64_MAX} *
                                                      (kFirst + k) /
                                                      (INT64_MAX - 1));
  }
}

TEST(Range, FloatsFollowTheFormulaAndKeepToTheirBounds) {
  EXPECT_EQ(FillDoubles(Range(10, "FLOAT64", R"("high":1)"))[3], 0.3);
  EXPECT_EQ(FillDoubles(Range(3, "FLOAT32", R"("low":-0.5)")),
            (Values{-0.5, 0.5, 1.5}));
  EXPECT_EQ(FillDoubles(
                Range(7, "FLOAT64", R"("low":0.7,"high":0.1,"inclusive":true)"))
                .back(),
            0.1);
  EXPECT_EQ(FillDoubles(Range(
                3, "FLOAT64",
                absl::StrFormat(R"("low":%.17g,"high":%.17g,"inclusive":true)",
                                -DBL_MAX, DBL_MAX))),
            (Values{-DBL_MAX, 0, DBL_MAX}));
  EXPECT_EQ(FillDoubles(Range(9999, "BFLOAT16", R"("high":1)")).back(),
            255. / 256);
  EXPECT_EQ(FillDoubles(Range(9999, "BFLOAT16", R"("low":2,"high":1)")).back(),
            129. / 128);
  // By way of float32, 257.000001 would first become the tie 257.
  EXPECT_EQ(FillDoubles(Range(4, "BFLOAT16", R"("low":256.000001)"))[1], 258);
  EXPECT_EQ(FillDoubles(Range(4, "BFLOAT16", R"("high":1028.000004)"))[1], 258);
}

TEST(Range, StepsOfOneAreRoundedToNearestWhateverTheirNumber) {
  EXPECT_EQ(FillDoubles(Range(257, "BFLOAT16", ""), 254),
            (Values{254, 255, 256}));
  EXPECT_EQ(FillDoubles(Range(4097, "FLOAT16", ""), 4094),
            (Values{4094, 4096, 4096}));
  EXPECT_EQ(FillDoubles(Range(16777217, "FLOAT32", ""), 16777215),
            (Values{16777215, 16777216}));
}

TEST(Range, StartsAtLowHoweverFarItGoes) {
  EXPECT_EQ(FillDoubles(Range(2, "FLOAT64", R"("low":-1e-305,"high":1e300)")),
            (Values{-1e-305, 5e299}));
}

TEST(Range, FloatsKeepToExactTwins) {
  // 2^53 + 1 rounds to 2^53, and 2^53 + 3 to 2^53 + 4.
  const std::string near = R"("9007199254740993")";
  const std::string far = R"("9007199254740995")";
  for (const auto& [low, high] : {std::pair{near, far}, std::pair{far, near}}) {
    const std::string bounds = absl::StrFormat(
        R"("inclusive":true,"low_int":%s,"high_int":%s)", low, high);
    EXPECT_EQ(FillDoubles(Range(2, "FLOAT64", bounds)), Values(2, 0x1p53 + 2));
  }
}

TEST(Range, RefusalsNameTheCause) {
  EXPECT_TRUE(
      Refused(CompileStatus(Range(257, "UINT8", "")), {"257 values", "uint8"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Range(500, "FLOAT8_E4M3FN", "")), {"500 values"}));
  EXPECT_TRUE(Refused(
      CompileStatus(Range(2, "UINT8", R"("high":256,"inclusive":true)")),
      {"high (256)"}));
  EXPECT_TRUE(Refused(CompileStatus(Range(2, "INT8", R"("low":0.5)")),
                      {"whole number"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Range(2, "FLOAT16", R"("high":1e9)")), {"65504"}));
  EXPECT_TRUE(Refused(CompileStatus(Range(2, "FLOAT32", R"("high":0)")),
                      {"equals low"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Range(2, "FLOAT32", R"("low":"NaN")")), {"nan"}));
}

TEST(Constant, HoldsWhatTheDTypeCan) {
  EXPECT_EQ(FillDoubles(R"({"shape":[9001],"constant":{"value":1.5}})"),
            Values(9001, 1.5));
  EXPECT_TRUE(
      std::signbit(FillDoubles(Constant("FLOAT16", R"("value":"-0.0")"))[0]));
  EXPECT_EQ(FillBytes(Constant("FLOAT8_E5M2", R"("value":"NaN")"))[0],
            std::byte{0x7E});
  EXPECT_EQ(FillDoubles(Constant("BFLOAT16", R"("value":"-Infinity")"))[0],
            -INFINITY);
  EXPECT_EQ(FillIntegers(
                Constant("INT64", R"("value_int":"9223372036854775807")"))[0],
            INT64_MAX);
  EXPECT_TRUE(FillBytes(R"({"shape":[3,0],"constant":{}})").empty());
}

TEST(Constant, RefusalsNameTheCause) {
  EXPECT_TRUE(Refused(CompileStatus(Constant("UINT8", R"("value":300)")),
                      {"300", "0 to 255"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Constant("BOOL", R"("value":2)")), {"0 to 1"}));
  EXPECT_TRUE(Refused(CompileStatus(Constant("INT32", R"("value":0.5)")),
                      {"whole number"}));
  EXPECT_TRUE(Refused(CompileStatus(Constant("INT32", R"("value":"Infinity")")),
                      {"inf"}));
  EXPECT_TRUE(Refused(CompileStatus(Constant("FLOAT16", R"("value":65520)")),
                      {"65504"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Constant("FLOAT8_E4M3FN", R"("value":"Infinity")")),
              {"448"}));
}

TEST(Range, IsStable) {
  ExpectStable(R"({"shape":[70,101],"range":{"low":0.7,"high":-3}})",
               "64e9d2d4f69208d1");
  ExpectStable(R"({"shape":[70,101],"dtype":"FLOAT16","range":{}})",
               "5e54b412343916ab");
  ExpectStable(
      R"({"shape":[70,101],"dtype":"INT32","range":{"low":-9,"high":99999}})",
      "e586b2b248a5b532");
  ExpectStable(R"({"shape":[70,101],"dtype":"INT16","constant":{"value":-2}})",
               "892474c1cf5d0838");
}

}  // namespace
}  // namespace tensorwell
