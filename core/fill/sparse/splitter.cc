#include "core/fill/sparse/splitter.h"

#include <algorithm>
#include <cstddef>

#include "core/fill/sparse/variates.h"
#include "core/random/math.h"

namespace tensorwell {
namespace {

// A dispersion nearer to 0 than this counts as 0.
constexpr double kLeastDispersion = 0x1p-10;

absl::uint128 DrawFromUrn(uint64_t left, uint64_t right, absl::uint128 sum,
                          double dispersion, Draws& draws) {
  if (dispersion < -kLeastDispersion) {
    const auto slots = static_cast<absl::uint128>(0.5 - 1 / dispersion);
    return DrawHypergeometric(left * slots, right * slots, sum, draws);
  }
  const auto a = static_cast<double>(left);
  const auto b = static_cast<double>(right);
  const double p = dispersion > kLeastDispersion
                       ? DrawBeta(a / dispersion, b / dispersion, draws)
                       : a / (a + b);
  return DrawBinomial(sum, p, draws);
}

}  // namespace

Splitter::Splitter(uint64_t cap) : cap_(cap), marginals_() {
  if (cap == 0) return;
  const auto top = static_cast<double>(cap);
  const double values = top + 1;
  marginals_[0] = {top / 2, (top - 4) / (3 * top)};
  for (size_t row = 1; row < marginals_.size(); ++row) {
    // Value x has the weight exp(-decay * x / values).
    const auto decay = static_cast<double>(row);
    const double uncut = 1 / portable::Expm1(decay / values);
    const double cut = values / portable::Expm1(decay);
    const double mean = uncut - cut;
    marginals_[row] = {mean,
                       (uncut * uncut - cut * (top + cut)) / (mean * mean)};
  }
}

absl::uint128 Splitter::Split(uint64_t left, uint64_t right, absl::uint128 sum,
                              Draws& draws) const {
  const absl::uint128 left_room = absl::uint128{left} * cap_;
  const absl::uint128 right_room = absl::uint128{right} * cap_;
  if (const absl::uint128 gap = left_room + right_room - sum; gap < sum) {
    return left_room - Split(left, right, gap, draws);
  }
  if (sum == 0) return 0;

  const double dispersion =
      sum <= cap_ ? 1 : DispersionAt(ToReal(sum) / ToReal(left + right));
  return std::clamp(DrawFromUrn(left, right, sum, dispersion, draws),
                    sum - std::min(sum, right_room), left_room);
}

double Splitter::DispersionAt(double mean) const {
  const auto* below = std::partition_point(
      marginals_.data() + 1, marginals_.data() + marginals_.size(),
      [mean](const Marginal& m) { return m.mean > mean; });
  const Marginal& above = below[-1];
  if (&above == &marginals_.back()) return above.dispersion;
  const double way = (above.mean - mean) / (above.mean - below->mean);
  return above.dispersion + way * (below->dispersion - above.dispersion);
}

}  // namespace tensorwell
