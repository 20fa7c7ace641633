#include "core/tensor/element.h"

#include <Eigen/Core>
#include <bit>
#include <cmath>
#include <random>

#include "core/base/text.h"
#include "core/tensor/number.h"
#include "core/tensor/wire.h"
#include "tensorwell/v1/spec.pb.h"
#include "tests/support/expect.h"
#include "tests/support/odd_float_environment.h"

namespace tensorwell {
namespace {

bool Same(double a, double b) {
  return std::isnan(a) ? std::isnan(b)
                       : a == b && std::signbit(a) == std::signbit(b);
}

TEST(Element, SixteenBitFloatsDecodeAsEigenDoes) {
  for (uint32_t code = 0; code < 65536; ++code) {
    const auto bits = static_cast<uint16_t>(code);
    const auto half =
        static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(bits));
    ASSERT_TRUE(Same(DecodeFloat(bits, InfoOf(v1::FLOAT16)), half)) << code;
    double loaded = 0;
    LoadDoubles(reinterpret_cast<const std::byte*>(&bits), InfoOf(v1::FLOAT16),
                {&loaded, 1});
    ASSERT_TRUE(Same(loaded, half)) << code;
    ASSERT_TRUE(Same(DecodeFloat(bits, InfoOf(v1::BFLOAT16)),
                     std::bit_cast<float>(code << 16)));
    if (code % 256 == 0) {
      ASSERT_TRUE(Same(DecodeFloat(code >> 8, InfoOf(v1::FLOAT8_E5M2)), half));
    }
  }
}

TEST(Element, E4m3HasOneNanAndNoInfinity) {
  const DTypeInfo& type = InfoOf(v1::FLOAT8_E4M3FN);
  EXPECT_EQ(DecodeFloat(0x01, type), 0x1p-9);
  EXPECT_EQ(DecodeFloat(0x38, type), 1);
  EXPECT_EQ(DecodeFloat(0xFE, type), -448);
  EXPECT_TRUE(std::isnan(DecodeFloat(0x7F, type)));
  EXPECT_EQ(EncodeFloat(464, type), 0x7EU);
  EXPECT_EQ(EncodeFloat(-465, type), 0x7FU);
}

TEST(Element, NarrowFloatsRoundToNearestEven) {
  for (const DTypeInfo& type : AllDTypes()) {
    if (!type.is_float() || type.size > 2 || type.is_exponent_only()) continue;
    for (uint64_t code = 0; DecodeFloat(code, type) < type.max_finite; ++code) {
      const double middle =
          (DecodeFloat(code, type) + DecodeFloat(code + 1, type)) / 2;
      ASSERT_EQ(EncodeFloat(std::nextafter(middle, 0), type), code);
      ASSERT_EQ(EncodeFloat(middle, type), code + code % 2);
      ASSERT_EQ(EncodeFloat(std::nextafter(middle, INFINITY), type), code + 1);
    }
  }
}

TEST(Element, PowersOfTwoRoundTiesUp) {
  const DTypeInfo& type = InfoOf(v1::FLOAT8_E8M0FNU);
  EXPECT_EQ(EncodeFloat(0x1p-127, type), 0U);
  EXPECT_EQ(EncodeFloat(std::nextafter(0x1p-127, 1), type), 1U);
  for (int code = 1; code < 254; ++code) {
    const double middle = std::ldexp(1.5, code - 127);
    ASSERT_EQ(EncodeFloat(std::nextafter(middle, 0), type), code + 0U);
    ASSERT_EQ(EncodeFloat(middle, type), code + 1U);
  }
}

TEST(Element, Float32RoundsAsTheHardwareDoes) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 100000; ++trial) {
    const double value =
        std::ldexp(static_cast<double>(static_cast<int64_t>(random())),
                   static_cast<int>(random() % 300) - 225);
    ASSERT_EQ(EncodeFloat(value, InfoOf(v1::FLOAT32)),
              std::bit_cast<uint32_t>(static_cast<float>(value)));
  }
  EXPECT_EQ(EncodeFloat(-NAN, InfoOf(v1::FLOAT32)), 0x7FC00000U);
  EXPECT_EQ(EncodeFloat(-NAN, InfoOf(v1::FLOAT64)), 0x7FF8000000000000U);
}

TEST(DType, NamesParseInAnyCase) {
  EXPECT_EQ(Must(ParseDType("BFloat16")), v1::BFLOAT16);
  EXPECT_EQ(static_cast<int>(AllDTypes().size()),
            v1::DType_descriptor()->value_count() - 1);
  EXPECT_TRUE(Refused(ParseDType("float33").status(), {"float33", "float32"}));
}

TEST(Wire, ReadableListsRoundTripInEveryDType) {
  for (const DTypeInfo& type : AllDTypes()) {
    std::vector<std::byte> raw(2 * type.size);
    const DTypeInfo& part = PartOf(type);
    const uint64_t lowest = part.is_float()
                                ? EncodeFloat(part.min_finite(), part)
                                : absl::Int128Low64(part.min_integer());
    StoreBits(lowest, part, raw.data());
    StoreBits(part.is_float() ? 1 : absl::Int128Low64(part.max_integer()), part,
              &raw[raw.size() - part.size]);
    v1::Tensor tensor;
    AppendReadable(raw, type, tensor);
    std::string storage;
    EXPECT_TRUE(Must(RawElements(tensor, type, storage)) ==
                absl::MakeConstSpan(raw))
        << type.name;
  }
}

TEST(Wire, RefusesWhatItCannotReadFaithfully) {
  const auto read = [](const char* json) {
    const auto tensor = FromJson<v1::Tensor>(json);
    const auto dtype = DTypeOf(tensor);
    std::string storage;
    return dtype.ok() ? RawElements(tensor, InfoOf(*dtype), storage).status()
                      : dtype.status();
  };
  EXPECT_TRUE(Refused(read(R"({"data":"AAAA"})"), {"dtype"}));
  EXPECT_TRUE(
      Refused(read(R"({"dtype":"FLOAT32","data":"AAAA"})"), {"3 bytes"}));
  EXPECT_TRUE(
      Refused(read(R"({"floats":[1],"doubles":[1]})"), {"more than one"}));
  EXPECT_TRUE(
      Refused(read(R"({"dtype":"UINT8","ints":[1,300]})"), {"ints[1]", "300"}));
  EXPECT_TRUE(
      Refused(read(R"({"dtype":"FLOAT16","doubles":[1e9]})"), {"float16"}));
  EXPECT_TRUE(
      Refused(read(R"({"dtype":"INT32","doubles":[1]})"), {"use ints"}));
}

TEST(Number, ComparesPastThePrecisionOfDoubles) {
  EXPECT_LT(Number::Exact(INT64_MAX).Compare(Number::Plain(0x1p63)), 0);
  EXPECT_GT(
      Number::Exact((int64_t{1} << 53) + 1).Compare(Number::Plain(0x1p53)), 0);
  EXPECT_EQ(Number::Exact(INT64_MIN).Compare(Number::Plain(-0x1p63)), 0);
  EXPECT_LT(Number::Exact(UINT64_MAX - 1).Compare(Number::Exact(UINT64_MAX)),
            0);
}

TEST(Number, TakesATwinOnlyWhenNeeded) {
  v1::Uniform params;
  SetNumber(params, "low", Number::Exact(-5));
  SetNumber(params, "high", Number::Exact(UINT64_MAX));
  EXPECT_EQ(params.low(), -5);
  EXPECT_EQ(params.high_uint(), UINT64_MAX);
  SetNumber(params, "low", Number::Exact(INT64_MIN));
  EXPECT_EQ(params.low_int(), INT64_MIN);
}

TEST(Text, QuoteKeepsTextShortAndOnOneLine) {
  EXPECT_EQ(Quote("größe\n\x1b[0m\""), R"("größe\n\033[0m\"")");
  EXPECT_EQ(Quote(std::string(119, 'a') + "ö"),
            '"' + std::string(119, 'a') + "\"...");
}

TEST(Wire, ListsKeepSubnormalsWhateverTheCallersFloatEnvironment) {
  const DTypeInfo& type = InfoOf(v1::FLOAT32);
  const std::byte least[4] = {std::byte{1}};
  const OddFloatEnvironment environment;
  v1::Tensor tensor;
  AppendReadable(least, type, tensor);
  std::string storage;
  EXPECT_EQ(LoadBits(Must(RawElements(tensor, type, storage)).data(), type),
            1U);
}

}  // namespace
}  // namespace tensorwell
