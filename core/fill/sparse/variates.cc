#include "core/fill/sparse/variates.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/random/math.h"

namespace tensorwell {
namespace {

// Counts that are expected to stay below this are found one by one.
constexpr int kSmallCount = 32;

// Marsaglia and Tsang's method. Its test cancels badly for huge shapes, so the
// squeeze before it is one that tightens as the shape grows.
double DrawGamma(double shape, Draws& draws) {
  const double d = shape - 1.0 / 3;
  const double spread = std::sqrt(9 * d);
  while (true) {
    const double z = portable::NormalQuantile(draws.Unit());
    const double u = draws.Unit();
    const double root = 1 + z / spread;
    if (root <= 0) continue;
    const double cube = root * root * root;
    const double square = z * z;
    if (square * square < 108 * d * std::min(root, 1.0) * (1 - u) ||
        portable::Log(u) < square / 2 + d * (1 - cube + portable::Log(cube))) {
      return d * cube;
    }
  }
}

// Walks the distribution function up from 0. For p of at most 1/2.
uint64_t InvertBinomial(double n, double p, Draws& draws) {
  const double odds = p / (1 - p);
  double mass = portable::Exp(n * portable::Log1p(-p));
  double rest = draws.Unit();
  for (uint64_t count = 0;; ++count) {
    const auto k = static_cast<double>(count);
    rest -= mass;
    mass *= odds * (n - k) / (k + 1);
    if (rest < 0 || mass == 0) return count;
  }
}

}  // namespace

double DrawBeta(double a, double b, Draws& draws) {
  const double x = DrawGamma(a, draws);
  const double y = DrawGamma(b, draws);
  return x / (x + y);
}

absl::uint128 DrawBinomial(absl::uint128 n, double p, Draws& draws) {
  if (p > 0.5) return n - DrawBinomial(n, 1 - p, draws);
  const double mean = ToReal(n) * p;
  if (mean < kSmallCount) return InvertBinomial(ToReal(n), p, draws);

  // A trial succeeds if its uniform number is below p. Placing the number whose
  // rank is the mean leaves about the root of the mean to be counted.
  const auto rank = static_cast<absl::uint128>(mean);
  const double x = DrawBeta(ToReal(rank), ToReal(n - rank + 1), draws);
  if (x <= p) return rank + DrawBinomial(n - rank, (p - x) / (1 - x), draws);
  return rank - 1 - DrawBinomial(rank - 1, (x - p) / x, draws);
}

absl::uint128 DrawHypergeometric(absl::uint128 left, absl::uint128 right,
                                 absl::uint128 picks, Draws& draws) {
  if (picks < kSmallCount) {
    absl::uint128 taken = 0;
    for (absl::uint128 pick = 0; pick < picks; ++pick) {
      if (draws.UpTo(left + right - pick - 1) < left - taken) ++taken;
    }
    return taken;
  }

  // Takes each item by itself, then puts back the excess or takes the
  // shortfall.
  const double p = ToReal(picks) / ToReal(left + right);
  const absl::uint128 x = DrawBinomial(left, p, draws);
  const absl::uint128 y = DrawBinomial(right, p, draws);
  if (x + y >= picks) return x - DrawHypergeometric(x, y, x + y - picks, draws);
  return x + DrawHypergeometric(left - x, right - y, picks - x - y, draws);
}

}  // namespace tensorwell
