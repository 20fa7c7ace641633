#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <cfenv>
#include <cstring>
#include <map>

#include "absl/strings/str_format.h"
#include "core/base/version.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/odd_float_environment.h"

namespace tensorwell {
namespace {

TEST(Compile, EveryStrategyHasAnExampleThatFills) {
  const auto* strategies =
      v1::TensorSpec::descriptor()->FindOneofByName("strategy");
  EXPECT_EQ(static_cast<int>(SpecExamples().size()),
            strategies->field_count() + 1);
  for (const SpecExample& example : SpecExamples()) {
    EXPECT_FALSE(FillBytes(std::string(example.json)).empty())
        << example.strategy;
  }
}

TEST(Compile, RefusesUnknownFieldsAndValuesAtAnyDepth) {
  v1::TensorSpec spec;
  v1::Normal& inner =
      *spec.mutable_bernoulli()->mutable_probabilities_spec()->mutable_normal();
  inner.GetReflection()->MutableUnknownFields(&inner)->AddVarint(99, 1);
  EXPECT_TRUE(
      Refused(Compile(spec).status(),
              {"99", "bernoulli.probabilities_spec.normal", Version()}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"dtype":8})"),
                      {"value 8", "dtype", Version()}));
}

TEST(Compile, LimitsNesting) {
  v1::TensorSpec spec;
  v1::TensorSpec* innermost = &spec;
  for (int depth = 1; depth < 8; ++depth)
    innermost = innermost->mutable_bernoulli()->mutable_probabilities_spec();
  EXPECT_TRUE(Compile(spec).ok());
  innermost->mutable_bernoulli()->mutable_probabilities_spec();
  EXPECT_TRUE(Refused(Compile(spec).status(), {"--max-nesting"},
                      absl::StatusCode::kResourceExhausted));
}

TEST(Compile, ReportsWhatItResolved) {
  const CompiledSpec compiled = Must(Compile(FromJson<v1::TensorSpec>(
      R"({"shape":[2,3],"dtype":"UINT8","seed":4,"name":"a\nb","uniform":{"high":999}})")));
  EXPECT_EQ(
      compiled.Summary(),
      R"(uint8[2, 3] uniform(low=0, high=255, inclusive=true), seed 4, name "a\nb")");
  EXPECT_EQ(
      compiled.notes,
      std::vector<std::string>{
          "high (999) is past the range of uint8 and becomes 255, included"});
  const Selection whole = Must(Selection::Create(compiled.shape));
  EXPECT_TRUE(Refused(compiled.CheckRead(whole, 7, 0), {"offset (7)"}));
  EXPECT_TRUE(Refused(compiled.CheckRead(whole, 2, 5), {"count (5)"}));
}

TEST(Compile, ShapeDoesNotEnterTheStream) {
  EXPECT_TRUE(
      FillBytes(R"({"shape":[3,5],"normal":{}})") ==
      FillBytes(R"({"shape":["9223372036854775807"],"normal":{}})", 0, 15));
}

TEST(Compile, IgnoresTheCallersFloatEnvironment) {
  const auto spec = FromJson<v1::TensorSpec>(
      R"({"shape":[999],"normal":{"mean":1e-39,"std":3e-39}})");
  const auto fill = [&] {
    const CompiledSpec compiled = Must(Compile(spec));
    std::vector<std::byte> bytes(4 * 999);
    compiled.Read(Must(Selection::Create(compiled.shape)), 0, 999,
                  bytes.data());
    return bytes;
  };
  const std::vector<std::byte> expected = fill();
  const OddFloatEnvironment environment;
  EXPECT_TRUE(fill() == expected);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
}

// How often each element's bits occur when all are replaced.
std::map<uint64_t, int64_t> Replacements(const std::string& dtype,
                                         const std::string& list = "") {
  const auto bytes = FillBytes(absl::StrFormat(
      R"({"shape":[9000],"dtype":"%s","specials":{"rate":1%s}})", dtype, list));
  std::map<uint64_t, int64_t> counts;
  const size_t size = bytes.size() / 9000;
  for (size_t at = 0; at < bytes.size(); at += size) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], size);
    ++counts[bits];
  }
  return counts;
}

void ExpectEvenly(const std::map<uint64_t, int64_t>& got,
                  const std::vector<uint64_t>& values) {
  ASSERT_EQ(got.size(), values.size());
  std::vector<int64_t> counts(values.size());
  std::ranges::transform(values, counts.begin(),
                         [&](uint64_t value) { return got.at(value); });
  EXPECT_GT(
      ChiSquarePValue(
          counts, std::vector<double>(
                      values.size(), 1.0 / static_cast<double>(values.size()))),
      1e-3);
}

TEST(Specials, AreTheHardValuesOfTheDType) {
  ExpectEvenly(Replacements("FLOAT16"),
               {0x7E00, 0x7C00, 0xFC00, 0, 0x8000, 1, 0x0400, 0x7BFF, 0xFBFF});
  ExpectEvenly(Replacements("FLOAT8_E4M3FN"),
               {0x7F, 0, 0x80, 1, 8, 0x7E, 0xFE});
  ExpectEvenly(Replacements("INT8"), {0x80, 0x7F, 0, 1, 0xFF});
  ExpectEvenly(Replacements("UINT64"), {0, 1, UINT64_MAX});
  ExpectEvenly(Replacements("BOOL"), {0, 1});
  ExpectEvenly(
      Replacements("UINT64",
                   R"(,"values":[7],"values_uint":["18446744073709551614"])"),
      {7, UINT64_MAX - 1});
}

TEST(Specials, ReplaceTheirShareAndLeaveTheRest) {
  const auto plain = FillDoubles(R"({"shape":[50000],"normal":{}})");
  const auto got = FillDoubles(
      R"({"shape":[50000],"normal":{},"specials":{"rate":0.05,"values":[99]}})");
  const int64_t replaced = std::ranges::count(got, 99);
  for (size_t i = 0; i < got.size(); ++i)
    ASSERT_TRUE(got[i] == 99 || got[i] == plain[i]);
  EXPECT_GT(ChiSquarePValue({replaced, 50000 - replaced}, {0.05, 0.95}), 1e-3);
}

TEST(Specials, RefusalsNameTheCause) {
  EXPECT_TRUE(Refused(CompileStatus(R"({"specials":{}})"),
                      {"specials: rate is required"}));
  EXPECT_TRUE(
      Refused(CompileStatus(R"({"specials":{"rate":2}})"), {"rate (2)"}));
  EXPECT_TRUE(
      Refused(CompileStatus(
                  R"({"dtype":"INT8","specials":{"rate":1,"values":["NaN"]}})"),
              {"nan"}));
}

TEST(Specials, AreStable) {
  ExpectStable(R"({"shape":[70,101],"normal":{},"specials":{"rate":0.2}})",
               "65e03ca7f5336f6d");
}

}  // namespace
}  // namespace tensorwell
