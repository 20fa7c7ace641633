#include <algorithm>

#include "absl/strings/str_format.h"
#include "tensorwell/v1/fill.pb.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/every_target.h"
#include "tests/support/scripted_words.h"

namespace tensorwell {
namespace {

using Values = std::vector<double>;

Values Below(int64_t count, const std::function<double(int64_t)>& p) {
  const auto words = OpenStream(0, "bernoulli", "");
  Values values(count);
  for (int64_t i = 0; i < count; ++i)
    values[i] = FractionAt(*words, i) < p(i) ? 1 : 0;
  return values;
}

TEST(Bernoulli, IsUBelowPInEveryRealDTypeWithAZero) {
  const Values expected = Below(1031, [](int64_t) { return 0.3; });
  for (const DTypeInfo& type : AllDTypes()) {
    if (!type.is_real() || type.is_exponent_only()) continue;
    OnEveryTarget([&] {
      EXPECT_EQ(FillDoubles(absl::StrFormat(
                    R"({"shape":[1031],"dtype":%d,"bernoulli":{"p":0.3}})",
                    static_cast<int>(type.dtype))),
                expected)
          << type.name;
    });
  }
}

TEST(Bernoulli, TiesAreDecidedByLaterPlanes) {
  const auto options = Scripted(Fractions({{0},
                                           {0, 0, 0, 0x0FFFFFFF},
                                           {0, 0, 0, 0x10000000, 0},
                                           {0, 1, 0},
                                           {0xFFFFFFFF}}));
  const auto with = [&](double p) {
    Values one = FillDoubles(
        absl::StrFormat(R"({"shape":[5],"bernoulli":{"p":%.17g}})", p), 0, -1,
        options);
    EXPECT_EQ(
        one,
        FillDoubles(
            absl::StrFormat(
                R"({"shape":[5],"bernoulli":{"probabilities":{"doubles":[%.17g]}}})",
                p),
            0, -1, options));
    return one;
  };
  OnEveryTarget([&] {
    EXPECT_EQ(with(0), (Values{0, 0, 0, 0, 0}));
    EXPECT_EQ(with(0x1p-1074), (Values{1, 0, 0, 0, 0}));
    EXPECT_EQ(with(0x1p-100), (Values{1, 1, 0, 0, 0}));
    EXPECT_EQ(with(1 - 0x1p-53), (Values{1, 1, 1, 1, 0}));
    EXPECT_EQ(with(1), (Values{1, 1, 1, 1, 1}));
  });
}

TEST(Bernoulli, FitsItsLaw) {
  const int64_t ones = std::ranges::count(
      FillDoubles(R"({"shape":[200000],"bernoulli":{"p":0.01}})"), 1);
  EXPECT_GT(ChiSquarePValue({ones, 200000 - ones}, {0.01, 0.99}), 1e-3);
}

TEST(Bernoulli, ProbabilitiesBroadcast) {
  const Values p = {0, 0.25, 0.5, 1, 0.75, 0.125};
  const auto with = [](const char* shape, const char* operand_shape) {
    return FillDoubles(
        absl::StrFormat(R"({"shape":[%s],"bernoulli":{"probabilities":
        {"shape":[%s],"floats":[0,0.25,0.5,1,0.75,0.125]}}})",
                        shape, operand_shape));
  };
  EXPECT_EQ(with("", "2,3"), Below(6, [&](int64_t i) { return p[i]; }));
  EXPECT_EQ(with("500,6", "6"),
            Below(3000, [&](int64_t i) { return p[i % 6]; }));
  EXPECT_EQ(with("6,500", "6,1"),
            Below(3000, [&](int64_t i) { return p[i / 500]; }));
  EXPECT_EQ(with("5,2,100,3", "2,1,3"),
            Below(3000, [&](int64_t i) { return p[i / 300 % 2 * 3 + i % 3]; }));
}

TEST(Bernoulli, ANestedSpecSuppliesShapeAndDTypeAndIsNotChecked) {
  const std::string inner =
      R"({"shape":[3000],"dtype":"FLOAT16","normal":{},"specials":{"rate":0.1}})";
  const std::string outer =
      R"({"bernoulli":{"probabilities_spec":)" + inner + "}}";
  const Values p = FillDoubles(inner);
  EXPECT_EQ(FillDoubles(outer), Below(3000, [&](int64_t i) { return p[i]; }));
  EXPECT_EQ(FillBytes(outer).size(), 6000U);
}

TEST(Bernoulli, AWindowServesOnlyWhatItCovers) {
  const std::string spec =
      R"({"bernoulli":{"probabilities_offset":"1099511627776",
      "probabilities":{"shape":["2199023255552"],"doubles":[1,0,1]}}})";
  EXPECT_EQ(FillDoubles(spec, 1LL << 40, 3), (Values{1, 0, 1}));
  const CompiledSpec compiled = Must(Compile(FromJson<v1::TensorSpec>(spec)));
  const Selection whole = Must(Selection::Create(compiled.shape));
  EXPECT_TRUE(Refused(compiled.CheckRead(whole, 1LL << 40, 4), {"window"}));
  EXPECT_TRUE(
      Refused(compiled.CheckRead(whole, (1LL << 40) - 1, 2), {"window"}));
}

TEST(Bernoulli, AStridedReadStaysInsideItsWindow) {
  const auto request = FromJson<v1::FillRequest>(
      R"({"slice":[{},{"index":1}],"spec":{"shape":[99,2],
      "dtype":"BOOL","bernoulli":{"probabilities_offset":1,"probabilities":{"shape":[2],"doubles":[1]}}}})");
  const CompiledSpec compiled = Must(Compile(request.spec()));
  const Selection column =
      Must(Selection::Create(compiled.shape, request.slice()));
  Must(compiled.CheckRead(column, 0, 99));
  std::vector<std::byte> got(99);
  compiled.Read(column, 0, 99, got.data());
  EXPECT_EQ(std::ranges::count(got, std::byte{1}), 99);
}

TEST(Bernoulli, RefusalsNameTheCause) {
  const auto status = [](const std::string& params) {
    return CompileStatus(R"({"shape":[2],"bernoulli":{)" + params + "}}");
  };
  EXPECT_TRUE(Refused(status(R"("p":"NaN")"), {"p (nan)"}));
  EXPECT_TRUE(
      Refused(status(R"("probabilities":{"shape":[2],"doubles":[0,1.5]})"),
              {"element 1 (1.5)"}));
  EXPECT_TRUE(Refused(status(R"("probabilities":{"shape":[2],"doubles":[0]})"),
                      {"needs 2"}));
  EXPECT_TRUE(
      Refused(status(R"("probabilities":{"shape":[3],"doubles":[0,0,0]})"),
              {"broadcast"}));
  EXPECT_TRUE(
      Refused(status(R"("probabilities":{"ints":[1]})"), {"float dtype"}));
  EXPECT_TRUE(Refused(
      status(
          R"("probabilities_offset":2,"probabilities":{"shape":[2],"doubles":[0]})"),
      {"window"}));
  EXPECT_TRUE(
      Refused(status(R"("probabilities_offset":0)"), {"needs probabilities"}));
  EXPECT_TRUE(Refused(status(R"("probabilities_spec":{"normal":{"std":-1}})"),
                      {"probabilities_spec: normal: std"}));
}

TEST(Bernoulli, IsStable) {
  ExpectStable(R"({"shape":[70,101],"dtype":"BOOL","bernoulli":{}})",
               "88338caf6d3992c5");
  ExpectStable(
      R"({"shape":[9,30,41],"bernoulli":{"probabilities_spec":{"shape":[9,1,41]}}})",
      "c274b008f8677cf8");
}

}  // namespace
}  // namespace tensorwell
