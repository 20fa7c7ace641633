#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "core/stats/histogram.h"
#include "core/stats/moments.h"
#include "tests/support/every_target.h"

namespace tensorwell {
namespace {

using testing::ElementsAre;

template <typename T>
const std::byte* BytesOf(const std::vector<T>& values) {
  return reinterpret_cast<const std::byte*>(values.data());
}

template <typename T = double>
v1::Statistics Measure(const std::vector<T>& values,
                       DType dtype = v1::FLOAT64) {
  Moments moments;
  moments.Append(
      Moments::OfBlocks(BytesOf(values), std::ssize(values), InfoOf(dtype)));
  return moments.ToProto();
}

std::vector<double> Noise(size_t size, double center, double spread) {
  std::mt19937_64 random(size);
  std::uniform_real_distribution<double> unit(-1, 1);
  std::vector<double> values(size);
  for (double& value : values) value = center + spread * unit(random);
  return values;
}

// The textbook two passes, in a type with more range and more digits. The
// tolerances can be this tight since Moments adds in one fixed order, with no
// fused multiply-add, and so rounds alike on every processor.
void ExpectAccurate(const std::vector<double>& values) {
  const auto size = static_cast<long double>(values.size());
  long double shift = 0;
  for (const double value : values) {
    shift += (static_cast<long double>(value) - values[0]) / size;
  }
  long double variance = 0;
  for (const double value : values) {
    const long double deviation =
        static_cast<long double>(value) - values[0] - shift;
    variance += deviation * deviation / size;
  }
  const auto mean = static_cast<double>(values[0] + shift);
  const auto std = static_cast<double>(std::sqrt(variance));

  const v1::Statistics got = Measure(values);
  EXPECT_EQ(got.min(), *std::min_element(values.begin(), values.end()));
  EXPECT_EQ(got.max(), *std::max_element(values.begin(), values.end()));
  EXPECT_NEAR(got.mean(), mean,
              1e-15 * std + 1e-15 * std::abs(mean) + DBL_TRUE_MIN);
  EXPECT_NEAR(got.std(), std, 1e-14 * std + DBL_TRUE_MIN);
}

TEST(MomentsTest, MatchesAHandWorkedExample) {
  const v1::Statistics got =
      Measure<int8_t>({2, 4, 4, 4, 5, 5, 7, 9}, v1::INT8);
  EXPECT_EQ(got.min(), 2);
  EXPECT_EQ(got.max(), 9);
  EXPECT_EQ(got.mean(), 5);
  EXPECT_EQ(got.std(), 2);
  EXPECT_EQ(got.finite_count(), 8);
}

TEST(MomentsTest, IsAccurateAtEveryScaleAndLength) {
  for (const size_t size : {1, 2, 15, 16, 17, 2047, 2048, 2049, 30000}) {
    for (const auto& [center, spread] :
         std::vector<std::pair<double, double>>{{0, 1},
                                                {1e15, 1},
                                                {0, DBL_MAX},
                                                {1.6e308, 1e307},
                                                {-1e308, 1e295},
                                                {0, 1e-300},
                                                {0, 1e-320}}) {
      SCOPED_TRACE(testing::Message()
                   << size << " " << center << " " << spread);
      ExpectAccurate(Noise(size, center, spread));
    }
  }
}

TEST(MomentsTest, JoinsBlocksOfVeryDifferentSize) {
  std::vector<double> values(Moments::kBlockElements, 0.0);
  for (const double spread : {1e-300, 1.0, 1e308, 1e-10}) {
    const std::vector<double> more = Noise(5000, spread / 2, spread);
    values.insert(values.end(), more.begin(), more.end());
    ExpectAccurate(values);
  }
}

TEST(MomentsTest, SpansTheWholeRangeOfDoubles) {
  const v1::Statistics got = Measure({DBL_MAX, -DBL_MAX, DBL_MAX, -DBL_MAX});
  EXPECT_EQ(got.mean(), 0);
  EXPECT_DOUBLE_EQ(got.std(), DBL_MAX);
}

TEST(MomentsTest, AConstantHasNoSpread) {
  for (const double value : {0.1, DBL_MAX, -DBL_TRUE_MIN}) {
    const v1::Statistics got = Measure(std::vector<double>(5001, value));
    EXPECT_EQ(got.mean(), value);
    EXPECT_EQ(got.std(), 0);
  }
}

TEST(MomentsTest, CountsANonFiniteElementWhereverItLies) {
  OnEveryTarget([] {
    for (size_t at = 0; at < 35; ++at) {
      std::vector<double> values(35, 3.0);
      values[at] = at % 3 == 0 ? NAN : at % 3 == 1 ? INFINITY : -INFINITY;
      const v1::Statistics got = Measure(values);
      EXPECT_EQ(got.nan_count(), at % 3 == 0);
      EXPECT_EQ(got.positive_infinity_count(), at % 3 == 1);
      EXPECT_EQ(got.negative_infinity_count(), at % 3 == 2);
      EXPECT_EQ(got.finite_count(), 34);
      EXPECT_EQ(got.mean(), 3);
    }
  });
}

TEST(MomentsTest, WithNoFiniteElementThereAreOnlyCounts) {
  const v1::Statistics got = Measure(std::vector<double>(3000, NAN));
  EXPECT_EQ(got.nan_count(), 3000);
  EXPECT_FALSE(got.has_min() || got.has_max() || got.has_mean() ||
               got.has_std());
  EXPECT_EQ(Measure({}).ByteSizeLong(), 0);
}

TEST(MomentsTest, EveryTargetGivesTheSameBits) {
  std::vector<double> zeros = Noise(100, 0, 1);
  for (double& value : zeros) value *= 0;
  for (const auto& values :
       {Noise(10007, 0.3, 7), Noise(45, 0, 1e200), zeros}) {
    const std::string best = Measure(values).SerializeAsString();
    OnEveryTarget(
        [&] { EXPECT_EQ(Measure(values).SerializeAsString(), best); });
  }
}

TEST(BinsTest, OnlyTheLastBinHoldsItsUpperEdge) {
  const Bins bins(0, 2, 4, InfoOf(v1::FLOAT32));
  EXPECT_THAT(bins.edges(), ElementsAre(0, 0.5, 1, 1.5, 2));
  const std::vector<float> values = {0, 0.49F, 0.5, 1.5, 2, NAN, INFINITY};
  EXPECT_THAT(bins.Count(BytesOf(values), 7), ElementsAre(2, 1, 0, 2));
}

// A file may be rewritten between the pass for its extremes and that for its
// bins.
TEST(BinsTest, ValuesPastTheEdgesCountForTheNearestBin) {
  const std::vector<float> values = {-1e30F, -0.1F, 3};
  EXPECT_THAT(Bins(0, 2, 4, InfoOf(v1::FLOAT32)).Count(BytesOf(values), 3),
              ElementsAre(2, 0, 0, 1));
}

TEST(BinsTest, IntegerBinsSpanTheSameNumberOfIntegers) {
  const DTypeInfo& type = InfoOf(v1::INT32);
  EXPECT_THAT(Bins(-3, 6, 4, type).edges(), ElementsAre(-3, 0, 3, 6, 9));
  EXPECT_THAT(Bins(0, 9, 2, type).edges(), ElementsAre(0, 5, 10));
  EXPECT_THAT(Bins(0, 1, 20, type).edges(), ElementsAre(0, 1, 2));
  EXPECT_THAT(Bins(7, 7, 20, type).edges(), ElementsAre(7, 8));

  const std::vector<uint64_t> ends = {0, UINT64_MAX};
  EXPECT_THAT(Bins(0, 0x1p64, 3, InfoOf(v1::UINT64)).Count(BytesOf(ends), 2),
              ElementsAre(1, 0, 1));
}

TEST(BinsTest, CountsAgreeWithTheEdgesAtEveryScale) {
  for (const auto& [center, spread] :
       std::vector<std::pair<double, double>>{{0, 1},
                                              {0, DBL_MAX},
                                              {1, 1e-15},
                                              {0, 1e-322},
                                              {5, 0},
                                              {1e308, 1e305}}) {
    SCOPED_TRACE(testing::Message() << center << " " << spread);
    std::vector<double> values = Noise(3000, center, spread);
    const auto [min, max] = std::minmax_element(values.begin(), values.end());
    const Bins bins(*min, *max, 37, InfoOf(v1::FLOAT64));
    const std::vector<double>& edges = bins.edges();
    ASSERT_LE(bins.size(), 37);
    EXPECT_EQ(edges.front(), *min);
    EXPECT_EQ(edges.back(), *max);
    EXPECT_TRUE(std::is_sorted(edges.begin(), edges.end()));

    values.insert(values.end(), edges.begin(), edges.end());
    std::vector<int64_t> expected(bins.size());
    for (const double value : values) {
      size_t bin = 0;
      while (bin + 1 < bins.size() && value >= edges[bin + 1]) ++bin;
      ++expected[bin];
    }
    EXPECT_EQ(bins.Count(BytesOf(values), std::ssize(values)), expected);
  }
}

}  // namespace
}  // namespace tensorwell
