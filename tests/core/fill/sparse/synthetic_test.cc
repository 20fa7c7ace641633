#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "core/random/exact.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {
namespace {

std::string Ids(int64_t size, absl::string_view params,
                absl::string_view dtype = "INT64") {
  return absl::Substitute(R"({"shape":["$0"],"dtype":"$2","synthetic":{$1}})",
                          size, params, dtype);
}

std::string Trace(int64_t size, double reuse, int64_t window) {
  return Ids(size,
             absl::Substitute(R"("min":-7,"max":1e12,"reuse":$0,"window":"$1")",
                              reuse, window));
}

// An element of a Trace, by the rule of docs/spec/sparse.md.
absl::int128 Expected(const WordSource& words, int64_t index, double reuse,
                      int64_t window) {
  while (index > 0 && IsBelow({words, 1, index}, reuse)) {
    index -= 1 + static_cast<int64_t>(
                     ScaleExactly(std::min(window, index), {words, 2, index}));
  }
  return static_cast<int64_t>(
             ScaleExactly(1'000'000'000'008, {words, 0, index})) -
         7;
}

TEST(SyntheticTest, FollowsItsRuleAtBothEndsOfTheLongestTensor) {
  const auto words = OpenStream(0, "synthetic", "");
  for (const double reuse : {0.0, 0.45, 0.99}) {
    for (const int64_t window :
         {int64_t{1}, int64_t{5}, int64_t{700}, INT64_MAX}) {
      for (const int64_t first : {int64_t{0}, INT64_MAX - 1500}) {
        std::vector<absl::int128> expected(1500);
        for (int64_t k = 0; k < 1500; ++k) {
          expected[k] = Expected(*words, first + k, reuse, window);
        }
        EXPECT_EQ(FillIntegers(Trace(INT64_MAX, reuse, window), first, 1500),
                  expected)
            << reuse << " " << window << " " << first;
      }
    }
  }
}

TEST(SyntheticTest, RepeatsAsOftenAsAsked) {
  const std::vector<absl::int128> ids = FillIntegers(Trace(50000, 0.3, 9));
  std::vector<int64_t> counts(2);
  std::vector<double> fresh;
  for (auto id = ids.begin() + 9; id != ids.end(); ++id) {
    const bool repeats = std::find(id - 9, id, *id) != id;
    ++counts[repeats ? 1 : 0];
    if (!repeats) fresh.push_back(static_cast<double>(*id) / 1e12);
  }
  EXPECT_GT(ChiSquarePValue(counts, {0.7, 0.3}), 1e-4);
  EXPECT_GT(KolmogorovPValue(fresh, [](double x) { return x; }), 1e-4);
}

TEST(SyntheticTest, IncludesBothBoundsAndKeepsToTheDType) {
  const std::vector<absl::int128> ids =
      FillIntegers(Ids(9000, R"("min":-999,"max":999)", "INT8"));
  EXPECT_EQ(*std::min_element(ids.begin(), ids.end()), -128);
  EXPECT_EQ(*std::max_element(ids.begin(), ids.end()), 127);
  EXPECT_EQ(FillIntegers(Ids(3, R"("min":4,"max":4)")),
            std::vector<absl::int128>(3, 4));
}

TEST(SyntheticTest, SegmentsAreSyntheticIds) {
  EXPECT_EQ(
      FillBytes(R"({"shape":[999],"sparse_segments":{"max_segment":50}})"),
      FillBytes(Ids(999, R"("max":50)")));
  EXPECT_EQ(
      FillBytes(
          R"({"shape":[999],"dtype":"UINT8","sparse_segments":{"max_segment":500}})"),
      FillBytes(Ids(999, R"("max":255)", "UINT8")));
}

TEST(SyntheticTest, RefusesBadParameters) {
  EXPECT_TRUE(Refused(CompileStatus(Ids(3, "")), {"max is required"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Ids(3, R"("min":2,"max":1)")), {"min", "max"}));
  EXPECT_TRUE(Refused(CompileStatus(Trace(3, 0.995, 5)), {"reuse", "0.99"}));
  EXPECT_TRUE(Refused(CompileStatus(Trace(3, -0.1, 5)), {"reuse"}));
  EXPECT_TRUE(
      Refused(CompileStatus(Ids(3, R"("max":1,"reuse":"NaN")")), {"reuse"}));
  EXPECT_TRUE(Refused(CompileStatus(Trace(3, 0.5, 0)), {"window"}));
  EXPECT_TRUE(Refused(CompileStatus(Ids(3, R"("max":1)", "FLOAT32")),
                      {"integer dtype"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"sparse_segments":{}})"),
                      {"max_segment is required"}));
  EXPECT_TRUE(
      Refused(CompileStatus(R"({"sparse_segments":{"max_segment":-1}})"),
              {"0 or more"}));
}

TEST(SyntheticTest, BytesArePinned) {
  ExpectStable(R"({"shape":[60,70],"sparse_segments":{"max_segment":99999}})",
               "617cf5877d1d521e");
  ExpectStable(Trace(3000, 0.99, 300), "8a2acaafec2f428f");
  ExpectStable(Ids(3000, R"("max_uint":"18446744073709551615")", "UINT64"),
               "610efa7f8cc7fc9f");
}

}  // namespace
}  // namespace tensorwell
