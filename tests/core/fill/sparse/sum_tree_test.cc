// The law of the tuples, against counts of all feasible ones.
#include "core/fill/sparse/sum_tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <numeric>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/random/stream.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {
namespace {

constexpr double kUnlikely = 1e-4;

struct Case {
  int size;
  int sum;
  int cap;

  std::string Name() const { return absl::StrCat(size, " ", sum, " ", cap); }
};

// For each sum up to `most`, how many tuples of `size` values in [0, cap] have
// it.
std::vector<double> CountTuples(int size, int cap, int most) {
  std::vector<double> counts(most + 1);
  counts[0] = 1;
  for (int k = 0; k < size; ++k) {
    for (int sum = most; sum > 0; --sum) {
      counts[sum] = std::accumulate(&counts[std::max(0, sum - cap)],
                                    counts.data() + sum + 1, 0.0);
    }
  }
  return counts;
}

// The law of the sum of the first `part` values under the uniform law.
std::vector<double> ShareLaw(Case c, int part) {
  std::vector<double> law = CountTuples(part, c.cap, c.sum);
  const std::vector<double> rest = CountTuples(c.size - part, c.cap, c.sum);
  for (int k = 0; k <= c.sum; ++k) law[k] *= rest[c.sum - k];
  const double total = std::accumulate(law.begin(), law.end(), 0.0);
  for (double& mass : law) mass /= total;
  return law;
}

// Pearson's test, on bins that each hold 2% of the law or more.
double Fit(const std::vector<int64_t>& seen, const std::vector<double>& law) {
  std::vector<int64_t> counts = {0};
  std::vector<double> masses = {0};
  double left = 1;
  for (size_t k = 0; k < law.size(); left -= law[k++]) {
    if (masses.back() > 0.02 && left > 0.02) {
      counts.push_back(0);
      masses.push_back(0);
    }
    counts.back() += seen[k];
    masses.back() += law[k];
  }
  return ChiSquarePValue(counts, masses);
}

SumTree MakeTree(uint64_t seed, int64_t size, absl::uint128 sum, uint64_t cap) {
  return {OpenStream(seed, "fixed_sum", ""), size, sum, cap};
}

TEST(SumTreeTest, EveryTupleOfASmallCaseTurnsUpEquallyOften) {
  const auto words = OpenStream(0, "fixed_sum", "");
  for (const Case c : {Case{2, 7, 5},
                       {3, 6, 6},
                       {3, 6, 4},
                       {4, 5, 9},
                       {4, 9, 3},
                       {5, 5, 2},
                       {6, 3, 1},
                       {7, 4, 2}}) {
    SCOPED_TRACE(c.Name());
    const auto feasible =
        static_cast<size_t>(CountTuples(c.size, c.cap, c.sum).back());
    std::map<std::vector<uint64_t>, int64_t> seen;
    std::vector<uint64_t> tuple(c.size);
    for (uint64_t trial = 0; trial < 200 * feasible; ++trial) {
      Draws draws(*words, trial);
      DrawLeaf(c.sum, c.cap, draws, absl::MakeSpan(tuple));
      ++seen[tuple];
    }
    std::vector<int64_t> counts;
    for (const auto& [values, count] : seen) {
      EXPECT_EQ(std::accumulate(values.begin(), values.end(), 0UL), c.sum);
      EXPECT_LE(*std::max_element(values.begin(), values.end()), c.cap);
      counts.push_back(count);
    }
    ASSERT_EQ(counts.size(), feasible);
    const std::vector<double> even(feasible, 1 / static_cast<double>(feasible));
    EXPECT_GT(ChiSquarePValue(counts, even), kUnlikely);
  }
}

TEST(SumTreeTest, ValuesAndRunningSumsFollowTheUniformLaw) {
  for (const Case c : {Case{131, 200, 200},
                       {131, 2, 2},
                       {65, 65 * 30 - 25, 30},
                       {131, 60, 1},
                       {131, 2, 1},
                       {131, 131, 2},
                       {100, 190, 4},
                       {129, 640, 10},
                       {65, 400, 20},
                       {150, 430, 3}}) {
    SCOPED_TRACE(c.Name());
    const int part = c.size / 2;
    std::vector<int64_t> firsts(c.sum + 1);
    std::vector<int64_t> lasts(c.sum + 1);
    std::vector<int64_t> shares(c.sum + 1);
    for (int seed = 0; seed < 12000; ++seed) {
      const SumTree tree = MakeTree(seed, c.size, c.sum, c.cap);
      SumTree::Cursor cursor(tree);
      ++firsts.at(cursor.ValuesFrom(0)[0]);
      ++shares.at(static_cast<size_t>(cursor.SumBefore(part)));
      ++lasts.at(cursor.ValuesFrom(c.size - 1)[0]);
    }
    const std::vector<double> one = ShareLaw(c, 1);
    EXPECT_GT(Fit(firsts, one), kUnlikely);
    EXPECT_GT(Fit(lasts, one), kUnlikely);
    EXPECT_GT(Fit(shares, ShareLaw(c, part)), kUnlikely);
  }
}

// Every subtree of 129 values has leaves of 64, 32 and 33, the least alike
// there are.
TEST(SumTreeTest, NoPositionIsFavoured) {
  constexpr int kPeriod = 129;
  for (const auto& [mean, cap, rows] :
       {std::tuple{10.0, 1000, 1 << 18}, {2.0, 3, 1 << 16}}) {
    SCOPED_TRACE(absl::StrCat(mean, " ", cap));
    const SumTree tree = MakeTree(
        1, kPeriod * rows, static_cast<uint64_t>(mean * kPeriod * rows), cap);
    SumTree::Cursor cursor(tree);
    uint64_t sums[kPeriod] = {};
    uint64_t squares[kPeriod] = {};
    for (int index = 0; index < kPeriod * rows;) {
      for (const uint64_t value : cursor.ValuesFrom(index)) {
        sums[index % kPeriod] += value;
        squares[index++ % kPeriod] += value * value;
      }
    }
    std::vector<double> variances;
    for (int k = 0; k < kPeriod; ++k) {
      const double own = static_cast<double>(sums[k]) / rows;
      EXPECT_NEAR(own, mean, 0.01 * mean) << k;
      variances.push_back(static_cast<double>(squares[k]) / rows - own * own);
    }
    const auto [least, most] =
        std::minmax_element(variances.begin(), variances.end());
    EXPECT_LT(*most, 1.05 * *least);
  }
}

TEST(SumTreeTest, HugeTreesKeepTheirLawDownToTheLeaves) {
  const auto uniform = [](double x) { return x; };
  const auto exponential = [](double x) { return 1 - std::exp(-x); };
  const auto tail = [](absl::uint128 sum, uint64_t cap, double unit) {
    const SumTree tree = MakeTree(2, INT64_MAX, sum, cap);
    SumTree::Cursor cursor(tree);
    std::vector<double> values;
    int64_t odd = 0;
    for (int64_t index = INT64_MAX - 20000; index < INT64_MAX; ++index) {
      const uint64_t value = cursor.ValuesFrom(index)[0];
      values.push_back(static_cast<double>(value) / unit);
      odd += static_cast<int64_t>(value % 2);
    }
    EXPECT_GT(ChiSquarePValue({odd, 20000 - odd}, {0.5, 0.5}), kUnlikely);
    return values;
  };
  const absl::uint128 size = INT64_MAX;
  EXPECT_GT(KolmogorovPValue(tail(size << 63, UINT64_MAX, 0x1p64), uniform),
            kUnlikely);
  EXPECT_GT(KolmogorovPValue(tail(size << 40, UINT64_MAX, 0x1p40), exponential),
            kUnlikely);
}

// Counts how often the stream is asked for words.
class CountingWords : public WordSource {
 public:
  explicit CountingWords(int64_t& calls) : calls_(calls) {}

  void Words(uint32_t draw, uint32_t plane, absl::Span<const Run> runs,
             uint32_t* out) const override {
    ++calls_;
    words_->Words(draw, plane, runs, out);
  }

 private:
  int64_t& calls_;
  std::unique_ptr<const WordSource> words_ = OpenStream(0, "fixed_sum", "");
};

TEST(SumTreeTest, NearbyReadsShareTheirDescent) {
  int64_t calls = 0;
  const SumTree tree(std::make_unique<CountingWords>(calls), int64_t{1} << 60,
                     absl::uint128{1} << 63, UINT64_MAX);
  SumTree::Cursor cursor(tree);
  for (int64_t k = 1000; k > 0; --k) cursor.ValuesFrom(64 * k);
  // One descent, then a leaf and a split for each read.
  EXPECT_LT(calls, 200 + 1000 * 3);
}

}  // namespace
}  // namespace tensorwell
