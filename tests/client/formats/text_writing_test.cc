#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_format.h"
#include "client/formats/element_text.h"
#include "client/formats/text/print.h"
#include "core/tensor/element.h"
#include "tests/client/formats/formats_testing.h"

namespace tensorwell {
namespace {

std::string TextOf(double value, DType dtype) {
  const uint64_t bits = EncodeFloat(value, InfoOf(dtype));
  std::string text;
  AppendElement(reinterpret_cast<const std::byte*>(&bits), InfoOf(dtype), text);
  return text;
}

std::string Counting(Format format, const Shape& shape) {
  std::vector<int64_t> values(Must(ElementCount(shape)));
  std::iota(values.begin(), values.end(), 0);
  return Encode(format, {"", v1::INT64, shape}, Raw(values));
}

TEST(ElementText, IsPythonsWithTheDigitsOfTheDType) {
  EXPECT_EQ(TextOf(0.1, v1::FLOAT64), "0.1");
  EXPECT_EQ(TextOf(1.0 / 3, v1::FLOAT64), "0.3333333333333333");
  EXPECT_EQ(TextOf(1.0 / 3, v1::FLOAT32), "0.33333334");
  EXPECT_EQ(TextOf(1.0 / 3, v1::FLOAT16), "0.3333");
  EXPECT_EQ(TextOf(1.0 / 3, v1::BFLOAT16), "0.334");
  EXPECT_EQ(TextOf(100000, v1::FLOAT32), "100000.0");
  EXPECT_EQ(TextOf(1e16, v1::FLOAT64), "1e+16");
  EXPECT_EQ(TextOf(1e-5, v1::FLOAT32), "1e-05");
  EXPECT_EQ(TextOf(-0.0, v1::FLOAT8_E5M2), "-0.0");
  EXPECT_EQ(TextOf(-INFINITY, v1::FLOAT16), "-inf");
}

TEST(ElementText, EveryNarrowFloatReadsBackAndNoShorterTextDoes) {
  for (const DTypeInfo& type : AllDTypes()) {
    if (!type.is_float() || type.size > 2) continue;
    for (uint64_t bits = 1; DecodeFloat(bits - 1, type) < type.max_finite;
         ++bits) {
      const double value = DecodeFloat(bits, type);
      const std::string text = TextOf(value, type.dtype);
      ASSERT_EQ(EncodeFloat(std::stod(text), type), bits) << text;
      if (type.is_exponent_only()) {
        ASSERT_EQ(std::stod(text), value);  // These are shown in full.
        continue;
      }

      std::string digits = text.substr(0, text.find('e'));
      std::erase(digits, '.');
      const auto count = static_cast<int>(digits.find_last_not_of('0') + 1 -
                                          digits.find_first_not_of('0'));
      if (count == 1) continue;
      const double unit =
          std::pow(10, std::floor(std::log10(value)) + 2 - count);
      for (const double side :
           {std::floor(value / unit), std::ceil(value / unit)}) {
        const double shorter = std::stod(absl::StrFormat("%.9e", side * unit));
        ASSERT_NE(EncodeFloat(shorter, type), bits) << type.name << " " << text;
      }
    }
  }
}

TEST(Readable, IsLaidOutAsNumPyPrints) {
  EXPECT_EQ(Counting(Format::kText, {}), "0\n");
  EXPECT_EQ(Counting(Format::kText, {2, 0}), "[]\n");
  EXPECT_EQ(Counting(Format::kText, {2, 2, 3}),
            "[[[ 0  1  2]\n  [ 3  4  5]]\n\n [[ 6  7  8]\n  [ 9 10 11]]]\n");
  EXPECT_EQ(
      Counting(Format::kText, {26}),
      "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 "
      "22 23\n 24 25]\n");
  EXPECT_EQ(Counting(Format::kPreview, {1001}),
            "[   0    1    2 ...  998  999 1000]\n");
  EXPECT_EQ(Counting(Format::kPreview, {600, 2}),
            "[[   0    1]\n [   2    3]\n [   4    5]\n ...\n [1194 1195]\n"
            " [1196 1197]\n [1198 1199]]\n");
}

struct Fetched {
  std::string text;
  int boxes = 0;
  int64_t elements = 0;
};

Fetched CountingCorners(const Shape& shape) {
  Fetched fetched;
  const auto produce = [&](const Box& box, ByteSink& out) {
    ++fetched.boxes;
    return ForEachRun(shape, box, [&](int64_t first, int64_t count) {
      fetched.elements += count;
      std::vector<int64_t> values(count);
      std::iota(values.begin(), values.end(), first);
      return out.Write(AsBytes(Raw(values)));
    });
  };
  StringSink out;
  Must(PrintCorners({"", v1::INT64, shape}, produce, out));
  fetched.text = out.bytes();
  return fetched;
}

TEST(Readable, CornersAloneGiveTheSameText) {
  for (const Shape& shape : std::vector<Shape>{{},
                                               {0, 5},
                                               {10, 100},
                                               {40, 40},
                                               {7, 3, 100},
                                               Shape(5, 7),
                                               Shape(15, 2)}) {
    EXPECT_EQ(CountingCorners(shape).text, Counting(Format::kPreview, shape));
  }
}

TEST(Readable, AnyTensorNeedsFewElements) {
  EXPECT_EQ(CountingCorners({1 << 30, 1 << 30}).elements, 36);
  for (const Shape& shape : {Shape(62, 2), Shape(18, 10), Shape{INT64_MAX}}) {
    const Fetched fetched = CountingCorners(shape);
    EXPECT_LE(fetched.boxes, 16);
    EXPECT_LE(fetched.elements, 10000);
  }
}

TEST(TextFormats, Json) {
  EXPECT_EQ(Counting(Format::kJson, {}), "0\n");
  EXPECT_EQ(Counting(Format::kJson, {0, 3}), "[]\n");
  EXPECT_EQ(Counting(Format::kJson, {2, 0, 3}), "[[], []]\n");
  EXPECT_EQ(Counting(Format::kJson, {2, 1, 2}), "[[[0, 1]],\n [[2, 3]]]\n");
  EXPECT_EQ(Encode(Format::kJson, {"", v1::FLOAT32, {3}},
                   Raw<float>({2, NAN, -INFINITY})),
            "[2.0, \"NaN\", \"-Infinity\"]\n");
  EXPECT_EQ(Encode(Format::kJson, {"", v1::BOOL, {}}, "\1"), "true\n");
}

TEST(TextFormats, Tables) {
  EXPECT_EQ(Counting(Format::kCsv, {2, 1, 2}), "0,1\n2,3\n");
  EXPECT_EQ(Counting(Format::kTsv, {1, 2}), "0\t1\n");
  EXPECT_EQ(Counting(Format::kCsv, {2}), "0\n1\n");
  EXPECT_EQ(
      Counting(Format::kMatrixMarket, {2, 3}),
      "%%MatrixMarket matrix array integer general\n2 3\n0\n3\n1\n4\n2\n5\n");
}

}  // namespace
}  // namespace tensorwell
