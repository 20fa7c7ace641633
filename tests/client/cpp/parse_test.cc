#include "client/cpp/parse.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

#include "core/tensor/parse_number.h"
#include "tests/support/expect.h"

namespace tensorwell {
namespace {

TEST(ParseNumber, WholeNumbersAreExactHoweverTheyAreWritten) {
  for (const char* text : {"1000000", "1e6", "1E+6", "1_000_000", " +1000000 ",
                           "1000000.00", "0.1e7", "10000000e-1", "0xF4240"}) {
    EXPECT_EQ(Must(ParseInt64(text)), 1000000) << text;
  }
  EXPECT_EQ(Must(ParseInt64("9.007199254740993e15")), 9007199254740993);
  EXPECT_EQ(Must(ParseInt64("-9223372036854775808")), INT64_MIN);
  EXPECT_EQ(Must(ParseUint64("18446744073709551615")), UINT64_MAX);
  EXPECT_EQ(Must(ParseUint64("1e19")), 10000000000000000000U);
  EXPECT_EQ(Must(ParseInt64("0.0")), 0);
}

TEST(ParseNumber, OtherNumbersArePlain) {
  for (const char* text : {"0.5", "1e-3", "1e20", "18446744073709551616",
                           "-9223372036854775809", "1.0000000000000000001"}) {
    const Number number = Must(ParseNumber(text));
    EXPECT_FALSE(number.exact()) << text;
    EXPECT_EQ(number.real(), std::stod(text));
  }
  EXPECT_TRUE(std::signbit(Must(ParseNumber("-0")).real()));
  EXPECT_TRUE(std::isnan(Must(ParseNumber("NaN")).real()));
  EXPECT_EQ(Must(ParseNumber("-Infinity")).real(), -INFINITY);
}

TEST(ParseNumber, RefusalsRepeatTheText) {
  EXPECT_TRUE(Refused(ParseNumber("1,5").status(), {"1,5"}));
  EXPECT_TRUE(Refused(ParseNumber("").status(), {"not a number"}));
  EXPECT_TRUE(Refused(ParseNumber("1e999").status(), {"too large"}));
  EXPECT_TRUE(Refused(ParseInt64("1.5").status(), {"1.5", "whole"}));
  EXPECT_TRUE(Refused(ParseInt64("9223372036854775808").status(), {"whole"}));
  EXPECT_TRUE(Refused(ParseUint64("-1").status(), {"from 0"}));
}

TEST(ParseSpec, KeepsTheSignOfZeroAndRefusesARepeatedKey) {
  EXPECT_TRUE(std::signbit(
      Must(ParseSpec(R"({"constant": {"value": -0}})")).constant().value()));
  EXPECT_TRUE(Refused(ParseSpec(R"({"shape": [2], "shape": [3]})").status(),
                      {"shape", "twice"}));
}

std::string SliceText(absl::string_view index) {
  std::string text;
  for (const v1::AxisSlice& axis : Must(ParseSlice(index))) {
    if (axis.ellipsis()) text += "...";
    if (axis.has_index()) text += "i" + std::to_string(axis.index());
    if (axis.has_start()) text += "a" + std::to_string(axis.start());
    if (axis.has_stop()) text += "b" + std::to_string(axis.stop());
    if (axis.has_step()) text += "s" + std::to_string(axis.step());
    text += ";";
  }
  return text;
}

TEST(ParseSlice, ReadsWhatNumPyReads) {
  EXPECT_EQ(SliceText("0:8,::2"), "a0b8;s2;");
  EXPECT_EQ(SliceText("[ ..., -1 , :, 1e3 : : -1,]"), "...;i-1;;a1000s-1;");
  EXPECT_EQ(SliceText(""), "");
}

TEST(ParseSlice, RefusesWhatItDoesNot) {
  EXPECT_TRUE(Refused(ParseSlice("1:2:3:4").status(), {"1:2:3:4"}));
  EXPECT_TRUE(Refused(ParseSlice("1,,2").status(), {"start:stop:step"}));
  EXPECT_TRUE(Refused(ParseSlice("0.5:").status(), {"0.5"}));
}

TEST(ParseSpec, TakesEnumsAsTheCommandLineSpellsThem) {
  const v1::TensorSpec spec = Must(
      ParseSpec(R"({"dtype": "bfloat16", "matrix": {"kind": "low-rank"}})"));
  EXPECT_EQ(spec.dtype(), v1::BFLOAT16);
  EXPECT_EQ(spec.matrix().kind(), v1::Matrix::LOW_RANK);
}

TEST(ParseSpec, RefusesUnknownFieldsAndValues) {
  EXPECT_TRUE(
      Refused(ParseSpec(R"({"normal": {"sigma": 1}})").status(), {"sigma"}));
  EXPECT_TRUE(
      Refused(ParseSpec(R"({"dtype": "float33"})").status(), {"float33"}));
  EXPECT_TRUE(Refused(ParseSpec(R"({"shape": [2)").status(), {"looks like"}));
}

}  // namespace
}  // namespace tensorwell
