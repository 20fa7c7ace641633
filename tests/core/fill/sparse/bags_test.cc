#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/substitute.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {
namespace {

using Integers = std::vector<absl::int128>;

std::string Bags(absl::string_view view, int64_t size, int64_t total,
                 bool allow_empty = false, absl::string_view dtype = "INT64") {
  return absl::Substitute(
      R"({"shape":["$1"],"dtype":"$4","sparse_$0":{"total":"$2","allow_empty":$3}})",
      view, size, total, allow_empty, dtype);
}

TEST(BagsTest, LengthsAreAFixedSum) {
  EXPECT_EQ(FillBytes(Bags("lengths", 500, 4000)),
            FillBytes(R"({"shape":[500],"fixed_sum":{"sum":4000,"min":1}})"));
  EXPECT_EQ(FillBytes(Bags("lengths", 500, 40, true)),
            FillBytes(R"({"shape":[500],"fixed_sum":{"sum":40}})"));
  EXPECT_EQ(FillIntegers(Bags("lengths", 4, 0)), Integers(4, 0));
  EXPECT_EQ(FillIntegers(Bags("lengths", 99, 99)), Integers(99, 1));
}

TEST(BagsTest, OffsetsAreTheRunningSumsOfLengths) {
  for (const int64_t bags : {1, 2, 64, 65, 1023, 1024, 3000}) {
    for (const int64_t total : {int64_t{0}, bags, 17 * bags, INT64_MAX}) {
      for (const bool allow_empty : {false, true}) {
        const Integers lengths =
            FillIntegers(Bags("lengths", bags, total, allow_empty));
        Integers sums(bags + 1);
        std::partial_sum(lengths.begin(), lengths.end(), sums.begin() + 1);
        EXPECT_EQ(sums.back(), total);
        EXPECT_EQ(FillIntegers(Bags("offsets", bags + 1, total, allow_empty)),
                  sums);
      }
    }
  }
  EXPECT_EQ(FillIntegers(Bags("offsets", 1, 0)), Integers{0});
}

TEST(BagsTest, FarOffsetsNeedNoScan) {
  const int64_t bags = int64_t{1} << 58;
  const Integers offsets =
      FillIntegers(Bags("offsets", bags + 1, 20 * bags), bags - 500);
  Integers steps(offsets.size());
  std::adjacent_difference(offsets.begin(), offsets.end(), steps.begin());
  steps.erase(steps.begin());
  EXPECT_EQ(offsets.back(), 20 * bags);
  // The dtype's largest value is too far above the mean to matter.
  EXPECT_EQ(steps,
            FillIntegers(Bags("lengths", bags, 20 * bags, false, "INT32"),
                         bags - 500));
}

TEST(BagsTest, ANarrowDTypeCapsLengthsAndSaysSo) {
  const std::string spec = Bags("lengths", 100, 9000, false, "INT8");
  const Integers lengths = FillIntegers(spec);
  EXPECT_EQ(std::accumulate(lengths.begin(), lengths.end(), absl::int128{0}),
            9000);
  EXPECT_GE(*std::min_element(lengths.begin(), lengths.end()), 1);
  EXPECT_EQ(Must(Compile(FromJson<v1::TensorSpec>(spec))).notes.size(), 1);
}

TEST(BagsTest, RefusesWhatCannotBe) {
  EXPECT_TRUE(Refused(CompileStatus(Bags("lengths", 9, 3)),
                      {"allow_empty", "9 or more"}));
  EXPECT_TRUE(Refused(CompileStatus(Bags("offsets", 10, 3)), {"9 bags"}));
  EXPECT_TRUE(Refused(CompileStatus(Bags("lengths", 9, -1)), {"total (-1)"}));
  EXPECT_TRUE(Refused(CompileStatus(Bags("offsets", 1, 5)), {"no bags"}));
  EXPECT_TRUE(Refused(CompileStatus(Bags("offsets", 0, 0)), {"[n+1]"}));
  EXPECT_TRUE(
      Refused(CompileStatus(R"({"shape":[2,3],"sparse_offsets":{"total":9}})"),
              {"[n+1]"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"sparse_lengths":{}})"),
                      {"total is required"}));
  EXPECT_TRUE(Refused(CompileStatus(Bags("lengths", 2, 255, false, "INT8")),
                      {"wider"}));
  EXPECT_TRUE(Refused(CompileStatus(Bags("offsets", 9, 128, false, "INT8")),
                      {"wider"}));
  EXPECT_TRUE(Refused(CompileStatus(Bags("lengths", 2, 9, false, "FLOAT32")),
                      {"integer dtype"}));
}

TEST(BagsTest, BytesArePinned) {
  ExpectStable(Bags("lengths", 5000, 100000, false, "INT32"),
               "fcc799a0579bb173");
  ExpectStable(Bags("offsets", 5001, 100000, false, "INT32"),
               "355b91357f4f3659");
  ExpectStable(Bags("offsets", 5001, 900, true), "ab38aa2493767dd6");
}

}  // namespace
}  // namespace tensorwell
