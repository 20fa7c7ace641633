#include <cfloat>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/tensor/element.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/every_target.h"
#include "tests/support/scripted_words.h"
#include "tests/support/true_normal.h"

namespace tensorwell {
namespace {

std::string Spec(int64_t count, DType dtype, const std::string& params = "") {
  return absl::StrFormat(R"({"shape":[%d],"dtype":%d,"normal":{%s}})", count,
                         static_cast<int>(dtype), params);
}

long double SignedTailOf(const WordSource& words, int64_t index) {
  const bool upper = words.Word(0, 0, index) >> 31 != 0;
  long double tail = 0;
  for (int plane = 33; plane >= 0; --plane) {
    const uint32_t word = words.Word(0, plane, index);
    tail = (tail + (upper ? ~word : word)) * 0x1p-32L;
  }
  return upper ? tail : -tail;
}

void ExpectQuantiles(int64_t count, const CompileOptions& options) {
  const auto words = options.open_stream(0, "normal", "");
  std::vector<long double> tails(count);
  for (int64_t i = 0; i < count; ++i) tails[i] = SignedTailOf(*words, i);
  OnEveryTarget([&] {
    const auto narrow = FillDoubles(Spec(count, v1::FLOAT32), 0, -1, options);
    const auto wide = FillDoubles(Spec(count, v1::FLOAT64), 0, -1, options);
    for (int64_t i = 0; i < count; ++i) {
      ASSERT_LT(QuantileError(narrow[i], tails[i]), 1e-6) << i;
      ASSERT_LT(QuantileError(wide[i], tails[i]), 1e-13) << i;
    }
  });
}

TEST(Normal, IsTheQuantileAtU) { ExpectQuantiles(20011, {}); }

TEST(Normal, IsRightAtEveryOctaveAndOutTo36Sigma) {
  std::vector<std::vector<uint32_t>> fractions;
  for (int zeros = 0; zeros <= 29; zeros += zeros < 3 ? 1 : 13) {
    for (int bit = 0; bit < 32; ++bit) {
      for (const uint32_t word :
           {(1U << bit) - 1, 1U << bit, (1U << bit) + 1}) {
        std::vector<uint32_t> words(zeros, 0);
        words.insert(words.end(), {word, 0x89ABCDEF});
        fractions.push_back(words);
        for (uint32_t& each : words) each = ~each;
        fractions.push_back(words);
      }
    }
  }
  ExpectQuantiles(static_cast<int64_t>(fractions.size()),
                  Scripted(Fractions(fractions)));
}

TEST(Normal, StaysFiniteAtTheEndsOfU) {
  const auto ends = FillDoubles(Spec(2, v1::FLOAT32), 0, -1,
                                Scripted(Fractions({{0}, {0xFFFFFFFF}})));
  EXPECT_NEAR(ends[0], -37.52, 0.01);
  EXPECT_EQ(ends[1], -ends[0]);
}

TEST(Normal, FitsItsLaw) {
  EXPECT_GT(KolmogorovPValue(
                FillDoubles(Spec(50000, v1::FLOAT32, R"("mean":3,"std":2)")),
                [](double x) { return TrueTail((3 - x) / 2); }),
            1e-3);
}

TEST(Normal, OtherDTypesAreFloat32OrFloat64Rounded) {
  for (const char* params : {R"("std":1e-40)", R"("std":1e-5)", R"("std":0.01)",
                             R"("mean":9,"std":300)", R"("std":5e4)",
                             R"("std":1e19)", R"("std":3e38)"}) {
    const auto narrow = FillDoubles(Spec(2003, v1::FLOAT32, params));
    const auto wide = FillDoubles(Spec(2003, v1::FLOAT64, params));
    for (const DTypeInfo& type : AllDTypes()) {
      if (!type.is_real()) {
        EXPECT_TRUE(FillBytes(Spec(1000, type.dtype, params)) ==
                    FillBytes(Spec(2000, type.part, params)));
        continue;
      }
      if (type.dtype == v1::BOOL || type.dtype == v1::FLOAT64) continue;
      std::vector<std::byte> expected(2003 * type.size);
      for (size_t i = 0; i < wide.size(); ++i) {
        const auto whole = static_cast<absl::int128>(
            std::clamp(std::nearbyint(wide[i]), -1e30, 1e30));
        StoreBits(type.is_float()
                      ? EncodeFloat(std::clamp(narrow[i], type.min_finite(),
                                               type.max_finite),
                                    type)
                      : absl::Int128Low64(std::clamp(whole, type.min_integer(),
                                                     type.max_integer())),
                  type, &expected[i * type.size]);
      }
      OnEveryTarget([&] {
        EXPECT_TRUE(FillBytes(Spec(2003, type.dtype, params)) == expected)
            << type.name << params;
      });
    }
  }
}

TEST(Normal, TiesRoundToEven) {
  const auto only = [](DType dtype, double mean) {
    return FillDoubles(
        Spec(1, dtype, absl::StrFormat(R"("mean":%.17g,"std":0)", mean)))[0];
  };
  OnEveryTarget([&] {
    EXPECT_EQ(only(v1::BFLOAT16, 257), 256);
    EXPECT_EQ(only(v1::BFLOAT16, -259), -260);
    EXPECT_EQ(only(v1::FLOAT16, 2049), 2048);
    EXPECT_EQ(only(v1::FLOAT16, 0x3p-25), 0x1p-23);
    EXPECT_EQ(only(v1::FLOAT8_E4M3FN, 0x5p-10), 0x1p-8);
    EXPECT_EQ(only(v1::INT8, 2.5), 2);
    EXPECT_EQ(only(v1::INT8, -3.5), -4);
  });
}

TEST(Normal, DoesNotOverflowOnTheWay) {
  const auto z = FillDoubles(Spec(999, v1::FLOAT64));
  const auto got =
      FillDoubles(Spec(999, v1::FLOAT64, R"("mean":-1.7e308,"std":1e308)"));
  for (size_t i = 0; i < z.size(); ++i) {
    ASSERT_NEAR(got[i] / 1e308,
                std::clamp(z[i] - 1.7, -DBL_MAX / 1e308, DBL_MAX / 1e308),
                1e-14);
  }
}

TEST(Normal, RefusalsNameTheCause) {
  EXPECT_TRUE(
      Refused(CompileStatus(R"({"normal":{"std":-1}})"), {"normal: std (-1)"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"normal":{"mean":"Infinity"}})"),
                      {"mean is inf"}));
  EXPECT_TRUE(
      Refused(CompileStatus(R"({"dtype":"BOOL","normal":{}})"), {"bool"}));
}

TEST(Normal, IsStable) {
  ExpectStable(R"({"shape":[17,33,41],"normal":{}})", "933db196308b130f");
  ExpectStable(
      R"({"shape":[17,33,41],"dtype":"FLOAT64","normal":{"mean":0.1,"std":1.7}})",
      "27f5b29479c01d75");
  ExpectStable(
      R"({"shape":[9001],"dtype":"BFLOAT16","seed":42,"name":"w","normal":{"std":0.02}})",
      "8f001585344bf8c8");
  ExpectStable(R"({"shape":[9001],"dtype":"INT8","normal":{"std":60}})",
               "df62d2b5a637b218");
}

}  // namespace
}  // namespace tensorwell
