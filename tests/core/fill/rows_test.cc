// `per_row` in permutations and fixed sums.
#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/scripted_words.h"

namespace tensorwell {
namespace {

using IdRow = std::vector<absl::int128>;

std::string RowIds(int64_t rows, int64_t width, int64_t n) {
  return absl::StrFormat(
      R"({"shape":["%d",%d],"permutation":{"n":"%d","per_row":true}})", rows,
      width, n);
}

std::vector<IdRow> CutIntoRows(const IdRow& elements, int64_t width) {
  std::vector<IdRow> rows;
  for (auto row = elements.begin(); row != elements.end(); row += width) {
    rows.emplace_back(row, row + width);
  }
  return rows;
}

// The p-value of `rows` as draws from `kinds` equally likely ones.
double EvennessOf(const std::vector<IdRow>& rows, size_t kinds) {
  std::map<IdRow, int64_t> seen;
  for (const IdRow& row : rows) ++seen[row];
  EXPECT_EQ(seen.size(), kinds);
  std::vector<int64_t> counts;
  counts.reserve(seen.size());
  for (const auto& [row, count] : seen) counts.push_back(count);
  return ChiSquarePValue(
      counts, std::vector(seen.size(), 1.0 / static_cast<double>(kinds)));
}

TEST(PerRow, IdsAreDistinctInEachRowUpToTheLastIndex) {
  for (const auto& [width, n] :
       std::initializer_list<std::pair<int64_t, int64_t>>{{8, 256},
                                                          {255, 255},
                                                          {256, 1500},
                                                          {7, INT64_MAX},
                                                          {257, 257},
                                                          {1100, INT64_MAX}}) {
    const int64_t rows = INT64_MAX / width;
    const auto last = CutIntoRows(
        FillIntegers(RowIds(rows, width, n), (rows - 9) * width), width);
    EXPECT_EQ(std::set(last.begin(), last.end()).size(), 9U);
    for (const IdRow& row : last) {
      const std::set ids(row.begin(), row.end());
      EXPECT_EQ(std::ssize(ids), width);
      EXPECT_TRUE(*ids.begin() >= 0 && *ids.rbegin() < n);
    }
  }
}

TEST(PerRow, ShortRowsOfIdsAreEquallyLikelyAndIndependent) {
  EXPECT_GT(EvennessOf(CutIntoRows(FillIntegers(RowIds(6000, 3, 5)), 3), 60),
            1e-6);
  // Two rows at a time.
  EXPECT_GT(EvennessOf(CutIntoRows(FillIntegers(RowIds(8000, 3, 3)), 6), 36),
            1e-6);
}

TEST(PerRow, AShuffleThatPicksOnePlaceAgainAndAgainMovesEachIdOnce) {
  // With u all but 1, every step swaps with the last entry.
  const auto ones = Scripted([](auto...) { return UINT32_MAX; });
  for (const int64_t n : {int64_t{5}, int64_t{1025}, INT64_MAX}) {
    EXPECT_EQ(FillIntegers(RowIds(2, 4, n), 4, 4, ones),
              (IdRow{n - 1, 0, 1, 2}));
  }
}

TEST(PerRow, EveryRowHasTheSum) {
  for (const int width : {1, 2, 8, 9, 17, 33, 64, 65, 300}) {
    const std::string spec = absl::StrFormat(
        R"({"shape":["%d",%d],"fixed_sum":{"sum":%d,"min":-2,"max":40,"per_row":true}})",
        INT64_MAX / width, width, 3 * width);
    for (const IdRow& row : CutIntoRows(
             FillIntegers(spec, (INT64_MAX / width - 20) * width), width)) {
      EXPECT_EQ(std::accumulate(row.begin(), row.end(), absl::int128{0}),
                3 * width);
      EXPECT_TRUE(std::ranges::min(row) >= -2 && std::ranges::max(row) <= 40);
    }
  }
}

TEST(PerRow, RowsWithASumAreEquallyLikelyAndIndependent) {
  // Three values sum to 2 in six ways, and this takes two rows at a time.
  const auto values = FillIntegers(
      R"({"shape":[8000,3],"fixed_sum":{"sum":2,"per_row":true}})");
  EXPECT_GT(EvennessOf(CutIntoRows(values, 6), 36), 1e-6);
}

TEST(PerRow, TheFirstRowIsTheTensorOfOneRow) {
  for (const int width : {5, 256, 700}) {
    for (const char* strategy :
         {R"("permutation":{)", R"("dtype":"FLOAT32","fixed_sum":{"sum":1,)"}) {
      const auto spec = [&](int rows, const char* per_row) {
        return absl::StrFormat(R"({"shape":[%d,%d],%s"per_row":%s}})", rows,
                               width, strategy, per_row);
      };
      EXPECT_EQ(FillBytes(spec(3, "true"), 0, width),
                FillBytes(spec(1, "false")));
    }
  }
}

TEST(PerRow, RowsAreTheSameOnEveryTargetAndInEverySlice) {
  ExpectStable(R"({"shape":[400,7],"permutation":{"n":256,"per_row":true}})",
               "8cbcfd6d36c4");
  ExpectStable(R"({"shape":[20,255],"permutation":{"n":5000,"per_row":true}})",
               "957d069a2d44");
  ExpectStable(R"({"shape":[9,700],"permutation":{"per_row":true}})",
               "8acd96661a9f");
  ExpectStable(
      R"({"shape":[90,7],"dtype":"FLOAT32","fixed_sum":{"sum":1,"per_row":true}})",
      "e4a089e63b0f");
  ExpectStable(
      R"({"shape":[9,150],"fixed_sum":{"sum":400,"max":9,"per_row":true}})",
      "c2321845a8c5");
}

TEST(PerRow, ChecksItsParametersAgainstARow) {
  for (const auto& [spec, cause] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"permutation":{"per_row":true}})", "per_row needs a shape"},
           {R"({"fixed_sum":{"sum":1,"per_row":true}})",
            "per_row needs a shape"},
           {R"({"shape":[2,9],"permutation":{"n":8,"per_row":true}})",
            "9 distinct ids in a row"},
           {R"({"shape":[9,3],"fixed_sum":{"sum":10,"max":3,"per_row":true}})",
            "3 values of at most 3"},
           {R"({"shape":[9,0],"fixed_sum":{"sum":1,"per_row":true}})",
            "a row is empty"}}) {
    EXPECT_TRUE(Refused(CompileStatus(spec), {cause})) << spec;
  }
  for (const char* empty :
       {R"({"shape":[0,4],"fixed_sum":{"sum":1,"per_row":true}})",
        R"({"shape":[4,0],"fixed_sum":{"sum":0,"per_row":true}})",
        R"({"shape":[0,4],"permutation":{"per_row":true}})",
        R"({"shape":[4,0],"permutation":{"per_row":true}})"}) {
    EXPECT_TRUE(FillBytes(empty).empty());
  }
}

}  // namespace
}  // namespace tensorwell
