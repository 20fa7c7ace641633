// poisson: the quantile at u. A small rate has a table of its probabilities. A
// large one has the Cornish-Fisher expansion, a polynomial in the standard
// normal quantile, so neither needs a loop.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/block_filler.h"
#include "core/fill/bounds.h"
#include "core/fill/distributions/class_table.h"
#include "core/fill/distributions/strategies.h"
#include "core/fill/store.h"
#include "core/random/from_normals.h"
#include "core/random/normal.h"

namespace tensorwell {
namespace {

// Every count then fits an int64.
constexpr double kMaxRate = 9e18;
// From this rate on, the expansion is as exact as a table.
constexpr double kLeastExpandedRate = 4096;
// A table leaves out the counts that are this much rarer than the commonest.
constexpr double kLeastWeight = 0x1p-64;

// [j][m]: the coefficient of z^j * rate^(1 - j/2 - m) in count - rate, before
// the count is rounded down.
// clang-format off
constexpr double kExpansion[std::tuple_size_v<QuantileSeries>][4] = {
    {0, 1.0 / 3, -8.0 / 405, -16.0 / 25515},
    {1, -1.0 / 36, 671.0 / 38880, 274867.0 / 146966400},
    {1.0 / 6, 7.0 / 810, -5189.0 / 408240, -39281.0 / 13778100},
    {-1.0 / 72, -137.0 / 38880, 2647909.0 / 293932800, 0},
    {1.0 / 270, 5.0 / 3024, -9683.0 / 1530900, 0},
    {-23.0 / 17280, -165779.0 / 195955200, 0, 0},
    {19.0 / 34020, 301.0 / 656100, 0, 0},
    {-11237.0 / 43545600, 0, 0, 0},
    {13.0 / 102060, 0, 0, 0},
};
// clang-format on

// The polynomial in z that gives count - floor(rate).
QuantileSeries ExpandQuantile(double rate) {
  QuantileSeries series;
  double power = rate;
  for (size_t j = 0; j < series.size(); ++j) {
    const auto& [a, b, c, d] = kExpansion[j];
    series[j] = (((d / rate + c) / rate + b) / rate + a) * power;
    power /= std::sqrt(rate);
  }
  series[0] += rate - std::floor(rate);
  return series;
}

// The weights of consecutive counts around the mode, whose weight is 1. Sets
// `first` to the first of those counts.
std::vector<double> WeighCounts(double rate, int64_t& first) {
  const auto mode = static_cast<int64_t>(rate);
  std::vector<double> weights = {1};
  for (first = mode; first > 0 && weights.back() >= kLeastWeight; --first) {
    weights.push_back(weights.back() * static_cast<double>(first) / rate);
  }
  std::ranges::reverse(weights);
  for (int64_t next = mode + 1; weights.back() >= kLeastWeight; ++next) {
    weights.push_back(weights.back() * rate / static_cast<double>(next));
  }
  return weights;
}

class PoissonFiller final : public BlockFiller {
 public:
  PoissonFiller(const FillContext& context, double rate)
      : BlockFiller(context.type().size),
        words_(context.Open("poisson")),
        origin_(static_cast<int64_t>(rate)),
        rounder_(context.type()) {
    if (rate < kLeastExpandedRate) {
      table_.emplace(WeighCounts(rate, origin_));
    } else {
      series_ = ExpandQuantile(rate);
    }
  }

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> scratch;
    BlockArray<double> reals;
    const absl::Span<uint64_t> counts = scratch.first(block.size);
    // Each count less the origin, in two's complement.
    if (table_) {
      table_->Draw(*words_, block, counts.data());
    } else {
      StandardNormals(*words_, 0, block.runs, reals.data());
      FloorsOfSeries(series_, reals.first(block.size));
      for (int k = 0; k < block.size; ++k)
        counts[k] = static_cast<int64_t>(reals[k]);
    }

    const DTypeInfo& type = rounder_.type();
    const int64_t origin = origin_;
    if (type.is_float()) {
      for (int k = 0; k < block.size; ++k) {
        reals[k] =
            static_cast<double>(static_cast<int64_t>(counts[k] + origin));
      }
      return rounder_.Store(reals.first(block.size), out);
    }
    const auto largest = static_cast<uint64_t>(type.max_integer());
    for (uint64_t& count : counts) count = std::min(count + origin, largest);
    StoreIntegers(counts, type, out);
  }

  std::unique_ptr<const WordSource> words_;
  int64_t origin_;
  std::optional<ClassTable> table_;
  QuantileSeries series_ = {};
  Rounder rounder_;
};

}  // namespace

absl::StatusOr<FillerPtr> CompilePoisson(const FillContext& context) {
  const v1::Poisson& params = context.spec().poisson();
  if (!params.has_rate()) return Invalid("rate is required: the mean count");
  const double rate = params.rate();
  TW_RETURN_IF_ERROR(CheckNonNegative("rate", rate));
  if (rate > kMaxRate) {
    return Invalid("rate (", FormatDouble(rate), ") must be at most 9e18");
  }

  const DTypeInfo& type = context.type();
  TW_RETURN_IF_ERROR(CheckHoldsZero(type));
  const double largest = type.is_float()
                             ? type.max_finite
                             : static_cast<double>(type.max_integer());
  if (rate > largest) {
    return Invalid("counts around ", FormatDouble(rate), " do not fit ",
                   type.name, ", whose largest value is ",
                   FormatDouble(largest), "; use a wider dtype");
  }
  // Fewer than one count in a billion lies further out.
  const double high_count = rate + 6 * std::sqrt(rate) + 7;
  if (high_count > largest) {
    context.compiled.notes.push_back(
        absl::StrCat(type.name, " keeps counts to ", FormatDouble(largest)));
  }
  if (type.is_float()) {
    const double last_exact = std::ldexp(2, type.mantissa_bits);
    if (high_count > last_exact) {
      context.compiled.notes.push_back(absl::StrCat(
          type.name, " rounds counts above ", FormatDouble(last_exact)));
    }
  }
  context.compiled.cost.per_element = 20e-9;
  return std::make_shared<PoissonFiller>(context, rate);
}

}  // namespace tensorwell
