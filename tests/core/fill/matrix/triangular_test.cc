#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "tests/core/fill/matrix/matrix_testing.h"

namespace tensorwell {
namespace {

TEST(IdentityTest, HasOnesOnTheDiagonalInEveryRealDTypeWithAZero) {
  for (const DTypeInfo& type : AllDTypes()) {
    if (type.kind == DTypeInfo::kBool || !type.is_real() ||
        type.is_exponent_only())
      continue;
    const std::string dtype(v1::DType_Name(type.dtype));
    EXPECT_EQ(FillDoubles(MatrixSpec("IDENTITY", {2, 2, 3}, "", dtype)),
              (std::vector<double>{1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0}));
    EXPECT_EQ(FillDoubles(MatrixSpec("IDENTITY", {3, 2}, "", dtype)),
              (std::vector<double>{1, 0, 0, 1, 0, 0}));
  }
}

TEST(TriangularTest, HasNoOrderLimit) {
  constexpr int64_t kOrder = 3'000'000'000;
  for (const char* kind : {"IDENTITY", "UPPER"}) {
    const std::string spec = MatrixSpec(kind, {kOrder, kOrder}, "", "INT8");
    EXPECT_EQ(FillDoubles(spec, kOrder * kOrder - 3),
              (std::vector<double>{0, 0, 1}));
    EXPECT_EQ(CompileJson(spec).grain_size, 1);
    EXPECT_EQ(CompileJson(spec).working_bytes, 0);
  }
}

TEST(TriangularTest, FloatsFollowTheirLaw) {
  constexpr int kOrder = 16;
  for (const bool lower : {true, false}) {
    const std::vector<double> entries = FillDoubles(
        MatrixSpec(lower ? "LOWER" : "UPPER", {200, kOrder, kOrder}));
    std::vector<double> diagonal;
    std::vector<double> side;
    for (size_t k = 0; k < entries.size(); ++k) {
      const size_t row = k / kOrder % kOrder;
      if (const size_t column = k % kOrder; row == column) {
        diagonal.push_back(entries[k]);
      } else if ((column < row) == lower) {
        side.push_back(entries[k]);
      } else {
        ASSERT_TRUE(entries[k] == 0 && !std::signbit(entries[k]));
      }
    }
    EXPECT_GT(KolmogorovPValue(side, [](double x) { return 2 * x + 0.5; }),
              1e-4);
    EXPECT_GT(
        KolmogorovPValue(diagonal,
                         [](double x) { return x < 1 ? 1 - 0.5 / x : x / 2; }),
        1e-4);
  }
}

TEST(TriangularTest, FloatsAreWellConditioned) {
  const std::vector<double> values =
      SingularValues(FillDoubles(MatrixSpec("LOWER", {64, 64})), 64);
  EXPECT_LT(values.front() / values.back(), 20);
}

TEST(TriangularTest, IntegersAreDigitsBesideAUnitDiagonal) {
  for (const int low : {0, -9}) {
    const std::vector<double> entries = FillDoubles(
        MatrixSpec("LOWER", {4000, 2, 2}, "", low < 0 ? "INT16" : "UINT8"));
    std::vector<int64_t> counts(10 - low);
    for (size_t k = 0; k < entries.size(); k += 4) {
      ASSERT_TRUE(entries[k] == 1 && entries[k + 1] == 0 &&
                  entries[k + 3] == 1);
      ++counts.at(static_cast<int>(entries[k + 2]) - low);
    }
    EXPECT_GT(
        ChiSquarePValue(counts, std::vector(counts.size(), 1.0 / (10 - low))),
        1e-4);
  }
}

TEST(TriangularTest, BytesArePinned) {
  ExpectStable(MatrixSpec("IDENTITY", {3, 40, 50}, "", "FLOAT16"),
               "95b5efdd3d3ab7c0");
  ExpectStable(MatrixSpec("LOWER", {3, 45, 45}), "949868d9efcab4fd");
  ExpectStable(MatrixSpec("UPPER", {300, 3, 3}, "", "FLOAT32"),
               "42043ba2748c06c7");
  ExpectStable(MatrixSpec("UPPER", {3, 45, 45}, "", "INT32"),
               "52cc3ee7cbc9ca8f");
}

}  // namespace
}  // namespace tensorwell
