#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

#include "tests/core/fill/matrix/matrix_testing.h"

namespace tensorwell {
namespace {

std::string Spec(const Shape& shape, int64_t det,
                 absl::string_view dtype = "INT64") {
  return MatrixSpec("INTEGER", shape, absl::StrCat(R"(,"det":")", det, "\""),
                    dtype);
}

// Whether the determinant is `det` modulo a large prime, by elimination with no
// division.
bool HasDeterminant(std::vector<absl::int128> m, size_t order, int64_t det) {
  constexpr int64_t kPrime = 1'000'000'000'000'000'003;
  for (absl::int128& entry : m) entry %= kPrime;
  absl::int128 product = 1;
  absl::int128 expected = det % kPrime;
  for (size_t k = 0; k < order; ++k) {
    for (size_t r = k + 1; r < order; ++r) {
      if (m[k * order + k] == 0) {
        std::swap_ranges(&m[k * order], &m[k * order] + order, &m[r * order]);
        expected = -expected;
      }
      const absl::int128 pivot = m[k * order + k];
      const absl::int128 below = m[r * order + k];
      if (below == 0) continue;
      for (size_t c = k; c < order; ++c) {
        m[r * order + c] =
            (m[r * order + c] * pivot - m[k * order + c] * below) % kPrime;
      }
      expected = expected * pivot % kPrime;
    }
    product = product * m[k * order + k] % kPrime;
  }
  return (product - expected) % kPrime == 0;
}

void ExpectDeterminants(int64_t count, int64_t order, int64_t det,
                        absl::string_view dtype) {
  const std::string spec = Spec({count, order, order}, det, dtype);
  EXPECT_EQ(CompileJson(spec).determinant, absl::StrCat(det));
  for (int64_t k = 0; k < count; ++k) {
    EXPECT_TRUE(HasDeterminant(
        FillIntegers(spec, k * order * order, order * order), order, det))
        << spec << " " << k;
  }
}

TEST(IntegerMatrixTest, HasExactlyTheDeterminant) {
  constexpr int64_t kMersennePrime = (int64_t{1} << 61) - 1;
  for (const int64_t order : {1, 2, 3, 4, 7, 24}) {
    for (const int64_t det : {int64_t{0}, int64_t{1}, int64_t{-1},
                              int64_t{-360}, kMersennePrime, INT64_MAX}) {
      ExpectDeterminants(4, order, det, "INT64");
    }
  }
  ExpectDeterminants(4, 2, INT64_MIN, "INT64");
  ExpectDeterminants(1, 75, 42, "INT64");
}

TEST(IntegerMatrixTest, WhatIsAcceptedFitsTheDType) {
  // The largest entries of a small order are likely enough to turn up.
  int accepted = 0;
  for (const int64_t order : {2, 3, 4}) {
    for (int64_t det = 100; det < 4000; det += det < 130 ? 1 : 41) {
      if (!CompileStatus(Spec({order, order}, det, "INT8")).ok()) continue;
      ++accepted;
      EXPECT_EQ(FillIntegers(Spec({200, order, order}, det, "INT8")),
                FillIntegers(Spec({200, order, order}, det)));
    }
  }
  EXPECT_GT(accepted, 100);
  ExpectDeterminants(2, 40, 1'000'000'000'000'000'000, "INT8");
}

TEST(IntegerMatrixTest, EveryDTypeHoldsTheSameMatrix) {
  const std::vector<double> expected = FillDoubles(Spec({50, 3, 3}, -2));
  for (const DTypeInfo& type : AllDTypes()) {
    if (type.kind != DTypeInfo::kSigned && !type.is_float()) continue;
    const std::string spec = Spec({50, 3, 3}, -2, v1::DType_Name(type.dtype));
    if (type.is_exponent_only() || type.bits == 4) {
      EXPECT_TRUE(Refused(CompileStatus(spec), {std::string(type.name)}));
    } else {
      EXPECT_EQ(FillDoubles(spec), expected) << type.name;
    }
  }
}

TEST(IntegerMatrixTest, IsDenseVariedAndWellEnoughConditioned) {
  const std::vector<double> matrix = FillDoubles(Spec({48, 48}, 1));
  EXPECT_LT(std::count(matrix.begin(), matrix.end(), 0), 48 * 48 / 4);
  const std::vector<double> values = SingularValues(matrix, 48);
  EXPECT_LT(values.front() / values.back(), 30 * 48 * 48);

  const std::vector<double> batch = FillDoubles(Spec({300, 4, 4}, 1));
  std::set<std::vector<double>> distinct;
  for (auto at = batch.begin(); at != batch.end(); at += 16)
    distinct.emplace(at, at + 16);
  EXPECT_EQ(distinct.size(), 300);
}

TEST(IntegerMatrixTest, RefusesWhatMightNotFit) {
  EXPECT_TRUE(Refused(CompileStatus(Spec({64, 64}, 1, "INT8")),
                      {"131", "127", "wider"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec({3, 3}, 257, "BFLOAT16")), {"256"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec({1, 1}, (1 << 24) + 1, "FLOAT32")),
                      {"16777216"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Spec({1, 1}, INT64_MIN)), {"smaller factors"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec({3, 3}, 1, "UINT64")), {"negative"}));
  EXPECT_TRUE(Refused(CompileStatus(Spec({0, 0}, 2)), {"must be 1"}));
}

TEST(IntegerMatrixTest, BytesArePinned) {
  ExpectStable(Spec({3, 33, 33}, -360), "02e1945a3707c533");
  ExpectStable(Spec({200, 2, 2}, 0, "INT8"), "618e0b4a2c38245c");
  ExpectStable(MatrixSpec("INTEGER", {9, 10, 10}, "", "FLOAT16"),
               "36c0f3a15f7e18bf");
}

}  // namespace
}  // namespace tensorwell
