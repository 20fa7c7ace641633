#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "tests/core/fill/matrix/matrix_testing.h"

namespace tensorwell {
namespace {

// Expects `rank` singular values in equal ratios around 1, and then zeros.
void ExpectSpectrum(const std::string& spec, size_t rows, size_t rank,
                    double condition) {
  SCOPED_TRACE(spec);
  const std::vector<double> values = SingularValues(FillDoubles(spec), rows);
  for (size_t j = 0; j < values.size(); ++j) {
    const double way =
        rank > 1 ? static_cast<double>(j) / static_cast<double>(rank - 1) : 0.5;
    EXPECT_NEAR(values[j], j < rank ? std::pow(condition, 0.5 - way) : 0,
                5e-14 * std::sqrt(condition))
        << j;
  }
}

TEST(SpectralTest, SingularValuesAreThoseAskedFor) {
  for (const Shape& shape :
       {Shape{2, 2}, {3, 3}, {33, 33}, {19, 4}, {4, 19}, {17, 35}}) {
    const size_t rows = shape[0];
    const size_t rank = std::min(shape[0], shape[1]);
    ExpectSpectrum(MatrixSpec("ORTHOGONAL", shape), rows, rank, 1);
    ExpectSpectrum(MatrixSpec("CONDITIONED", shape), rows, rank, 10);
    ExpectSpectrum(MatrixSpec("CONDITIONED", shape, R"(,"condition":1e10)"),
                   rows, rank, 1e10);
    for (const size_t low : {size_t{0}, size_t{1}, rank - 1, rank}) {
      ExpectSpectrum(
          MatrixSpec("LOW_RANK", shape, absl::StrCat(R"(,"rank":)", low)), rows,
          low, 4);
    }
  }
  ExpectSpectrum(MatrixSpec("CONDITIONED", {1, 7}), 1, 1, 1);
}

TEST(SpectralTest, SpdIsSymmetricWithPositiveEigenvalues) {
  constexpr size_t kOrder = 21;
  const std::string spec =
      MatrixSpec("SPD", {kOrder, kOrder}, R"(,"condition":1e6)");
  ExpectSpectrum(spec, kOrder, kOrder, 1e6);
  const std::vector<double> matrix = FillDoubles(spec);
  double trace = 0;
  for (size_t r = 0; r < kOrder; ++r) {
    trace += matrix[r * kOrder + r];
    for (size_t c = 0; c < r; ++c)
      EXPECT_EQ(matrix[r * kOrder + c], matrix[c * kOrder + r]);
  }
  // A negative eigenvalue would put the trace below the sum of the singular
  // values.
  const std::vector<double> values = SingularValues(matrix, kOrder);
  EXPECT_NEAR(trace, std::accumulate(values.begin(), values.end(), 0.0), 1e-9);
  EXPECT_EQ(FillDoubles(MatrixSpec("SPD", {9, 1, 1})),
            std::vector<double>(9, 1));
}

TEST(SpectralTest, OrthogonalMatricesAreUniform) {
  constexpr size_t kCount = 5000;
  // Each coordinate of a uniform point on a sphere is uniform on [-1, 1].
  const std::vector<double> entries =
      FillDoubles(MatrixSpec("ORTHOGONAL", {kCount, 3, 3}));
  for (size_t place = 0; place < 9; ++place) {
    std::vector<double> sample(kCount);
    for (size_t k = 0; k < kCount; ++k) sample[k] = entries[9 * k + place];
    EXPECT_GT(KolmogorovPValue(sample, [](double x) { return (x + 1) / 2; }),
              1e-4)
        << place;
  }
  // In the plane, rotations and reflections are as likely, at any angle.
  const std::vector<double> planar =
      FillDoubles(MatrixSpec("ORTHOGONAL", {kCount, 2, 2}));
  std::vector<int64_t> counts(16);
  for (size_t k = 0; k < kCount; ++k) {
    const double* q = &planar[4 * k];
    const auto octant =
        static_cast<int>(4 + 4 * std::atan2(q[2], q[0]) / std::numbers::pi);
    ++counts.at(octant + (q[0] * q[3] > q[1] * q[2] ? 8 : 0));
  }
  EXPECT_GT(ChiSquarePValue(counts, std::vector<double>(16, 1.0 / 16)), 1e-4);
}

TEST(SpectralTest, NarrowerFloatsAreTheSameMatrixRounded) {
  const std::vector<double> wide = FillDoubles(MatrixSpec("SPD", {2, 9, 9}));
  const std::vector<double> narrow =
      FillDoubles(MatrixSpec("SPD", {2, 9, 9}, "", "FLOAT32"));
  for (size_t k = 0; k < wide.size(); ++k)
    EXPECT_EQ(narrow[k], static_cast<float>(wide[k]));
}

TEST(SpectralTest, RefusesAConditionOrRankThatCannotBe) {
  const auto status = [](absl::string_view kind, absl::string_view params,
                         absl::string_view dtype = "FLOAT64") {
    return CompileStatus(MatrixSpec(kind, {4, 4}, params, dtype));
  };
  EXPECT_TRUE(Refused(status("SPD", R"(,"condition":0.5)"),
                      {"condition", "1 or more"}));
  EXPECT_TRUE(Refused(status("SPD", R"(,"condition":"NaN")"), {"condition"}));
  EXPECT_TRUE(
      Refused(status("SPD", R"(,"condition":"Infinity")"), {"condition"}));
  EXPECT_TRUE(Refused(status("CONDITIONED", R"(,"condition":1e8)", "FLOAT32"),
                      {"8388608", "wider"}));
  EXPECT_TRUE(
      Refused(CompileStatus(MatrixSpec("SPD", {1, 1}, R"(,"condition":2)")),
              {"one singular value"}));
  EXPECT_TRUE(Refused(status("LOW_RANK", ""), {"rank is required"}));
  EXPECT_TRUE(Refused(status("LOW_RANK", R"(,"rank":5)"), {"from 0 to 4"}));
  EXPECT_TRUE(Refused(status("LOW_RANK", R"(,"rank":-1)"), {"from 0 to 4"}));
}

TEST(SpectralTest, WarnsWhereRoundingMovesTheCondition) {
  EXPECT_TRUE(
      CompileJson(MatrixSpec("SPD", {4, 4}, R"(,"condition":1e4)", "FLOAT32"))
          .notes.empty());
  EXPECT_EQ(
      CompileJson(MatrixSpec("SPD", {4, 4}, R"(,"condition":1e6)", "FLOAT32"))
          .notes.size(),
      1);
}

TEST(SpectralTest, BytesArePinned) {
  ExpectStable(MatrixSpec("ORTHOGONAL", {3, 70, 70}), "2fa34fbcc38b47f7");
  ExpectStable(MatrixSpec("ORTHOGONAL", {7, 5, 41}, "", "BFLOAT16"),
               "9f64ef966520c3b8");
  ExpectStable(MatrixSpec("SPD", {2, 37, 37}), "8865eca59d58f896");
  ExpectStable(MatrixSpec("CONDITIONED", {2, 50, 35}, R"(,"condition":1e8)"),
               "bae4ae8ad0599cd7");
  ExpectStable(MatrixSpec("CONDITIONED", {99, 3, 3}, "", "FLOAT32"),
               "d6e879c66049de44");
  ExpectStable(MatrixSpec("LOW_RANK", {2, 20, 45}, R"(,"rank":6)"),
               "549bd0e3d9a395de");
}

}  // namespace
}  // namespace tensorwell
