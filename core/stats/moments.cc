#include "core/stats/moments.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/float_environment.h"
#include "core/stats/reductions.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

// Both 2^e and 2^-e are normal up to here.
constexpr int kMaxScaleExponent = 1022;

}  // namespace

std::vector<Moments> Moments::OfBlocks(const std::byte* elements, int64_t count,
                                       const DTypeInfo& type) {
  const DefaultFloatEnvironment environment;
  std::vector<Moments> blocks;
  blocks.reserve(count / kBlockElements + 1);
  alignas(64) std::array<double, 2 * kBlockElements> storage;
  for (int64_t first = 0; first < count; first += kBlockElements) {
    const absl::Span<double> values(
        storage.data(), std::min(kBlockElements, count - first) * type.parts());
    LoadDoubles(elements + first * type.size, type, values);
    blocks.push_back(OfBlock(values));
  }
  return blocks;
}

Moments Moments::OfBlock(absl::Span<double> values) {
  Moments block;
  Extremes extremes = FindExtremes(values);
  if (!extremes.all_finite) {
    values = block.CountAndDropNonFinite(values);
    if (values.empty()) return block;
    extremes = FindExtremes(values);
  }
  block.finite_ = std::ssize(values);
  block.min_ = extremes.min + 0.0;
  block.max_ = extremes.max + 0.0;
  const double magnitude = std::max(-extremes.min, extremes.max);
  block.exponent_ = magnitude == 0
                        ? -kMaxScaleExponent
                        : std::clamp(std::ilogb(magnitude), -kMaxScaleExponent,
                                     kMaxScaleExponent);
  const double scale = std::ldexp(1.0, -block.exponent_);
  const auto count = static_cast<double>(values.size());

  block.center_ = SumDeviations(values, scale, 0).sum / count;
  const Deviations deviations = SumDeviations(values, scale, block.center_);
  block.residual_ = deviations.sum / count;
  block.squared_deviations_ = std::max(
      0.0, deviations.sum_of_squares - deviations.sum * block.residual_);
  return block;
}

absl::Span<double> Moments::CountAndDropNonFinite(absl::Span<double> values) {
  size_t kept = 0;
  for (const double value : values) {
    if (std::isfinite(value)) {
      values[kept++] = value;
    } else if (std::isnan(value)) {
      ++nan_;
    } else {
      ++(value > 0 ? positive_infinity_ : negative_infinity_);
    }
  }
  return values.first(kept);
}

void Moments::Append(absl::Span<const Moments> blocks) {
  const DefaultFloatEnvironment environment;
  for (const Moments& block : blocks) Merge(block);
}

// The pairwise update of Chan, Golub and LeVeque.
void Moments::Merge(Moments next) {
  nan_ += next.nan_;
  positive_infinity_ += next.positive_infinity_;
  negative_infinity_ += next.negative_infinity_;
  if (next.finite_ == 0) return;
  if (finite_ == 0) {
    min_ = next.min_;
    max_ = next.max_;
    exponent_ = next.exponent_;
    center_ = next.center_;
  }
  min_ = std::min(min_, next.min_);
  max_ = std::max(max_, next.max_);
  Rescale(std::max(exponent_, next.exponent_));
  next.Rescale(exponent_);

  const auto earlier = static_cast<double>(finite_);
  finite_ += next.finite_;
  const double share =
      static_cast<double>(next.finite_) / static_cast<double>(finite_);
  const double gap = (next.center_ - center_) + (next.residual_ - residual_);
  squared_deviations_ += next.squared_deviations_ + gap * gap * earlier * share;
  residual_ += gap * share;

  // Moves what it can of the residual into the center, so that it stays small.
  const double center = center_ + residual_;
  residual_ -= center - center_;
  center_ = center;
}

void Moments::Rescale(int exponent) {
  const int shift = exponent_ - exponent;
  if (shift == 0) return;
  exponent_ = exponent;
  center_ = std::ldexp(center_, shift);
  residual_ = std::ldexp(residual_, shift);
  squared_deviations_ = std::ldexp(squared_deviations_, 2 * shift);
}

v1::Statistics Moments::ToProto() const {
  const DefaultFloatEnvironment environment;
  v1::Statistics statistics;
  statistics.set_finite_count(finite_);
  statistics.set_nan_count(nan_);
  statistics.set_positive_infinity_count(positive_infinity_);
  statistics.set_negative_infinity_count(negative_infinity_);
  if (finite_ == 0) return statistics;
  statistics.set_min(min_);
  statistics.set_max(max_);
  // Rounding must not carry either past what the extremes allow.
  statistics.set_mean(
      std::clamp(std::ldexp(center_ + residual_, exponent_), min_, max_));
  const double scaled_std =
      std::sqrt(squared_deviations_ / static_cast<double>(finite_));
  statistics.set_std(min_ == max_ ? 0
                                  : std::min(std::ldexp(scaled_std, exponent_),
                                             std::max(-min_, max_)));
  return statistics;
}

}  // namespace tensorwell
