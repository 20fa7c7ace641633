#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tests/core/fill/fill_testing.h"
#include "tests/support/scripted_words.h"

namespace tensorwell {
namespace {

using Values = std::vector<double>;

// The quantiles of `weights` at the first `count` fractions of a family.
Values Quantiles(std::vector<long double> weights, const char* family,
                 int count) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const auto words = OpenStream(0, family, "");
  Values ids(count);
  for (int i = 0; i < count; ++i) {
    const long double u = FractionAt(*words, i);
    ids[i] = static_cast<double>(
        std::ranges::upper_bound(weights, u * weights.back()) -
        weights.begin());
  }
  return ids;
}

std::vector<int64_t> Counts(const Values& ids, size_t classes) {
  std::vector<int64_t> counts(classes);
  for (const double id : ids) ++counts.at(static_cast<size_t>(id));
  return counts;
}

double EvenPValue(const std::vector<int64_t>& counts) {
  return ChiSquarePValue(
      counts, Values(counts.size(), 1.0 / static_cast<double>(counts.size())));
}

std::string Zipf(int64_t n, double alpha, int count,
                 const std::string& more = "") {
  return absl::StrFormat(R"({"shape":[%d],"zipf":{"n":%d,"alpha":%.17g%s}})",
                         count, n, alpha, more);
}

TEST(Categorical, IsTheQuantile) {
  std::vector<long double> weights(3000);
  for (size_t k = 0; k < weights.size(); ++k)
    weights[k] = k % 7 == 0 ? 0 : 1 << k % 23;
  const Values as_doubles(weights.begin(), weights.end());
  EXPECT_EQ(FillDoubles(absl::StrFormat(
                R"({"shape":[20000],"categorical":{"weights":[%s]}})",
                absl::StrJoin(as_doubles, ",",
                              [](std::string* out, double w) {
                                absl::StrAppendFormat(out, "%.0f", w);
                              }))),
            Quantiles(weights, "categorical", 20000));
}

TEST(Categorical, NeverPicksAClassOfNoWeight) {
  const auto options =
      Scripted(Fractions({{0}, {0x3FFFFFFF, ~0U}, {0x40000000, 0}, {~0U}}));
  EXPECT_EQ(
      FillDoubles(R"({"shape":[4],"categorical":{"weights":[0,1,0,3,0]}})", 0,
                  -1, options),
      (Values{1, 1, 3, 3}));
  EXPECT_EQ(
      FillDoubles(R"({"shape":[4],"categorical":{"weights":[1e-40,1,0]}})", 0,
                  -1, options),
      (Values{0, 1, 1, 1}));
}

TEST(Categorical, FitsItsLawWhenTheSumOverflows) {
  const Values ids = FillDoubles(
      R"({"shape":[40000],"categorical":{"weights":[5e307,1.5e308]}})");
  EXPECT_GT(ChiSquarePValue(Counts(ids, 2), {0.25, 0.75}), 1e-3);
}

TEST(Zipf, IsTheQuantile) {
  for (const int64_t n : {1, 256, 257, 100000}) {
    for (const double alpha :
         {1e-9, 0.8, 1 - 1e-13, 1.0, 1 + 1e-13, 1.15, 2.5, 30.0, 1e300}) {
      std::vector<long double> weights(n);
      for (int64_t k = 0; k < n; ++k)
        weights[k] = std::pow(static_cast<double>(k + 1), -alpha);
      EXPECT_TRUE(FillDoubles(Zipf(n, alpha, 20000)) ==
                  Quantiles(weights, "zipf", 20000))
          << n << ", " << alpha;
    }
  }
}

TEST(Zipf, FitsItsLawOverTwoToTheFortyIds) {
  constexpr int64_t kIds = int64_t{1} << 40;
  const auto harmonic = [](double n) {
    return std::log(n) + 0.5772156649015329 + 1 / (2 * n);
  };
  std::vector<int64_t> counts(4);
  for (const double id : FillDoubles(Zipf(kIds, 1, 50000)))
    ++counts.at(std::ilogb(std::max(id, 1.0)) / 10);
  const double total = harmonic(0x1p40), step = 10 * std::log(2) / total;
  EXPECT_GT(ChiSquarePValue(counts, {harmonic(1024) / total, step, step, step}),
            1e-3);
  for (const double alpha : {0.01, 1.0, 2.0}) {
    EXPECT_EQ(FillDoubles(Zipf(kIds, alpha, 2), 0, -1,
                          Scripted(Fractions({{0}, {~0U}}))),
              (Values{0, kIds - 1}));
  }
}

TEST(Zipf, ShuffleIsThePermutationOfItsOwnSeed) {
  const Values order =
      FillDoubles(R"({"shape":[5000],"seed":7,"permutation":{}})");
  const Values plain = FillDoubles(Zipf(5000, 1.1, 3000));
  const Values shuffled =
      FillDoubles(Zipf(5000, 1.1, 3000, R"(,"shuffle":true,"shuffle_seed":7)"));
  for (size_t i = 0; i < plain.size(); ++i)
    ASSERT_EQ(shuffled[i], order[static_cast<size_t>(plain[i])]);
}

TEST(Permutation, IsABijection) {
  for (const int n : {0, 1, 2, 3, 255, 256, 257, 511, 512, 513, 4097, 70001}) {
    const Values ids =
        FillDoubles(absl::StrFormat(R"({"shape":[%d],"permutation":{}})", n));
    EXPECT_EQ(Counts(ids, n), std::vector<int64_t>(n, 1)) << n;
  }
  const auto far =
      FillIntegers(R"({"shape":["9223372036854775807"],"permutation":{}})",
                   INT64_MAX - 5000);
  EXPECT_EQ(std::set<absl::int128>(far.begin(), far.end()).size(), 5000U);
  EXPECT_GT(KolmogorovPValue(Values(far.begin(), far.end()),
                             [](double id) { return id * 0x1p-63; }),
            1e-3);
}

Values Order(int count, int n, int seed) {
  v1::TensorSpec spec;
  spec.add_shape(count);
  spec.set_seed(seed);
  spec.mutable_permutation()->set_n(n);
  const CompiledSpec compiled = Must(Compile(spec));
  std::vector<int64_t> ids(count);
  compiled.Read(Must(Selection::Create(compiled.shape)), 0, count,
                reinterpret_cast<std::byte*>(ids.data()));
  return {ids.begin(), ids.end()};
}

TEST(Permutation, FavoursNoOrderOfFour) {
  std::map<Values, int64_t> seen;
  for (int seed = 0; seed < 12000; ++seed) ++seen[Order(4, 4, seed)];
  std::vector<int64_t> counts(24);
  ASSERT_EQ(seen.size(), counts.size());
  std::ranges::transform(seen, counts.begin(),
                         [](const auto& entry) { return entry.second; });
  EXPECT_GT(EvenPValue(counts), 1e-3);
}

TEST(Permutation, TheSmallestNetworkFavoursNoIdAndNoGap) {
  Values firsts, gaps, column_gaps;
  for (int seed = 0; seed < 30000; ++seed) {
    const Values ids = Order(17, 257, seed);
    firsts.push_back(ids[0]);
    gaps.push_back(std::fmod(ids[1] - ids[0] + 257, 257) - 1);
    column_gaps.push_back(std::fmod(ids[16] - ids[0] + 257, 257) - 1);
  }
  EXPECT_GT(EvenPValue(Counts(firsts, 257)), 1e-3);
  EXPECT_GT(EvenPValue(Counts(gaps, 256)), 1e-3);
  EXPECT_GT(EvenPValue(Counts(column_gaps, 256)), 1e-3);
}

TEST(IdDistributions, RefusalsNameTheCause) {
  EXPECT_TRUE(Refused(CompileStatus(R"({"categorical":{"weights":[0,0]}})"),
                      {"above 0"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"categorical":{"weights":[1,-2]}})"),
                      {"weights[1] (-2)"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"dtype":"FLOAT32","zipf":{"n":9}})"),
                      {"integer dtype"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"dtype":"INT8","zipf":{"n":129}})"),
                      {"128", "int8"}));
  EXPECT_TRUE(Refused(CompileStatus(Zipf(9, 0, 1)), {"alpha (0)"}));
  EXPECT_TRUE(Refused(CompileStatus(Zipf(0, 1, 1)), {"n (0)"}));
  EXPECT_TRUE(Refused(CompileStatus(Zipf(9, 1, 1, R"(,"shuffle_seed":1)")),
                      {"shuffle"}));
  EXPECT_TRUE(Refused(CompileStatus(R"({"shape":[5],"permutation":{"n":4}})"),
                      {"raise n to 5"}));
}

TEST(IdDistributions, AreStable) {
  ExpectStable(
      R"({"shape":[50,61],"dtype":"UINT8","categorical":{"weights":[1,0,3,0.1]}})",
      "5b753b1ab73812b7");
  ExpectStable(Zipf(int64_t{1} << 40, 0.8, 3001), "d770fdfdf00ef7d0");
  ExpectStable(Zipf(1000000, 1.15, 3001, R"(,"shuffle":true)"),
               "7e52396e163ebaf0");
  ExpectStable(R"({"shape":[200],"dtype":"UINT8","permutation":{}})",
               "5fa3e10d65613df1");
  ExpectStable(R"({"shape":[50,61],"permutation":{"n":"5000000000000"}})",
               "9692e033a5fbaf0e");
}

}  // namespace
}  // namespace tensorwell
