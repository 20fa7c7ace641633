#include "core/fill/sparse/variates.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <memory>
#include <vector>

#include "core/random/stream.h"
#include "tests/core/fill/fill_testing.h"

namespace tensorwell {
namespace {

constexpr int kSamples = 40000;
constexpr double kSignificance = 1e-4;

double LogChoose(double n, double k) {
  return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
}

double NormalCdf(double z) { return std::erfc(-z / std::sqrt(2)) / 2; }

class VariatesTest : public testing::Test {
 protected:
  std::vector<double> Sample(const std::function<double()>& draw) {
    std::vector<double> sample(kSamples);
    for (double& value : sample) value = draw();
    return sample;
  }

  // Tests a law on [0, most]. Rare outcomes share one bin.
  double Fit(int most, const std::function<absl::uint128()>& draw,
             const std::function<double(int)>& log_mass) {
    std::vector<int64_t> seen(most + 1);
    for (int k = 0; k < kSamples; ++k) ++seen.at(static_cast<size_t>(draw()));
    std::vector<int64_t> counts = {0};
    std::vector<double> masses = {0};
    for (int k = 0; k <= most; ++k) {
      if (masses.back() * kSamples > 20) {
        counts.push_back(0);
        masses.push_back(0);
      }
      counts.back() += seen[k];
      masses.back() += std::exp(log_mass(k));
    }
    return ChiSquarePValue(counts, masses);
  }

  std::unique_ptr<const WordSource> words_ = OpenStream(1, "test", "");
  Draws draws_{*words_, 0};
};

TEST_F(VariatesTest, IntegersAreUnbiasedAtEveryWidth) {
  for (const int bits : {0, 24, 26, 62, 63, 64, 125}) {
    const absl::uint128 third = absl::uint128{1} << bits;
    std::vector<int64_t> thirds(3);
    std::vector<int64_t> residues(3);
    for (int k = 0; k < kSamples; ++k) {
      const absl::uint128 value = draws_.UpTo(3 * third - 1);
      ++thirds.at(static_cast<size_t>(value / third));
      ++residues.at(static_cast<size_t>(value % 3));
    }
    const std::vector<double> even(3, 1.0 / 3);
    EXPECT_GT(ChiSquarePValue(thirds, even), kSignificance) << bits;
    EXPECT_GT(ChiSquarePValue(residues, even), kSignificance) << bits;
  }
}

TEST_F(VariatesTest, BetaFitsForSmallShapes) {
  for (const auto& [a, b] : {std::pair{1, 1}, {2, 5}, {32, 33}}) {
    // The a-th of a+b-1 uniform numbers is below x if a or more of them are.
    const auto cdf = [a = a, n = a + b - 1](double x) {
      double sum = 0;
      for (int k = a; k <= n; ++k) {
        sum +=
            std::exp(LogChoose(n, k)) * std::pow(x, k) * std::pow(1 - x, n - k);
      }
      return sum;
    };
    const auto draw = [this, a = a, b = b] { return DrawBeta(a, b, draws_); };
    EXPECT_GT(KolmogorovPValue(Sample(draw), cdf), kSignificance) << a;
  }
}

TEST_F(VariatesTest, BetaIsNormalForHugeShapes) {
  const auto draw = [this] {
    return (DrawBeta(0x1p61, 0x1p61, draws_) - 0.5) * 0x1p32;
  };
  EXPECT_GT(KolmogorovPValue(Sample(draw), NormalCdf), kSignificance);
}

TEST_F(VariatesTest, BinomialFits) {
  for (const auto& test : {std::pair{1, 0.3},
                           {63, 0.5},
                           {64, 0.5},
                           {90, 0.9},
                           {5000, 0.001},
                           {5000, 0.47}}) {
    const int n = test.first;
    const double p = test.second;
    const auto log_mass = [&](int k) {
      return LogChoose(n, k) + k * std::log(p) + (n - k) * std::log1p(-p);
    };
    EXPECT_GT(Fit(
                  n, [&] { return DrawBinomial(n, p, draws_); }, log_mass),
              kSignificance)
        << n << " " << p;
  }
}

TEST_F(VariatesTest, BinomialIsRightAtTheEdges) {
  const absl::uint128 huge = absl::uint128{1} << 126;
  EXPECT_EQ(DrawBinomial(huge, 0, draws_), 0);
  EXPECT_EQ(DrawBinomial(huge, 1, draws_), huge);
  EXPECT_EQ(DrawBinomial(0, 0.5, draws_), 0);

  const auto poisson = [](int k) {
    return k * std::log(4) - 4 - std::lgamma(k + 1);
  };
  EXPECT_GT(
      Fit(
          40, [&] { return DrawBinomial(huge, 0x1p-124, draws_); }, poisson),
      kSignificance);
  const auto standardised = [this] {
    const auto count =
        static_cast<uint64_t>(DrawBinomial(UINT64_MAX, 0.5, draws_));
    return static_cast<double>(static_cast<int64_t>(count - INT64_MAX)) *
           0x1p-31;
  };
  EXPECT_GT(KolmogorovPValue(Sample(standardised), NormalCdf), kSignificance);
}

TEST_F(VariatesTest, HypergeometricFits) {
  for (const std::vector<int>& test : {std::vector{32, 33, 5},
                                       {32, 33, 32},
                                       {100, 100, 90},
                                       {4000, 5000, 3000}}) {
    const int left = test[0];
    const int right = test[1];
    const int picks = test[2];
    const auto log_mass = [&](int k) {
      return LogChoose(left, k) + LogChoose(right, picks - k) -
             LogChoose(left + right, picks);
    };
    const auto draw = [&] {
      return DrawHypergeometric(left, right, picks, draws_);
    };
    EXPECT_GT(Fit(picks, draw, log_mass), kSignificance) << picks;
  }
}

}  // namespace
}  // namespace tensorwell
