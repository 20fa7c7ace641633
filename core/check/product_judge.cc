// Elements that must be as close to the sums of a product as rounding explains.
#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>

#include "core/check/repetition.h"
#include "core/check/spec_judges.h"
#include "core/fill/product/multiplier.h"
#include "core/fill/product/product.h"
#include "core/fill/runs.h"
#include "core/tensor/element.h"

namespace tensorwell::check {
namespace {

using Note = v1::CheckNote;

// An estimate will do if its error is at most this share of the bound.
constexpr double kMostEstimateError = 0x1p-16;

// A sum is within `error` of high + low.
struct TrueSum {
  long double high;
  long double low;
  double error;
};

long double LowestOf(const DTypeInfo& type) {
  return type.is_float() ? type.min_finite()
                         : static_cast<long double>(type.min_integer());
}

long double HighestOf(const DTypeInfo& type) {
  return type.is_float() ? type.max_finite
                         : static_cast<long double>(type.max_integer());
}

// The element of `type` that the strategy `product` makes of a sum.
long double AsElement(long double sum, const DTypeInfo& type) {
  if (std::isnan(sum)) return type.non_finite == DTypeInfo::kNone ? 0 : sum;
  if (!type.has_infinity)
    sum = std::clamp(sum, LowestOf(type), HighestOf(type));
  if (!type.is_float()) return std::rint(sum);
  auto near = static_cast<double>(sum);
  // A neighbour with an odd last bit is no tie, so only one rounding counts.
  if (type.bits < 64 && near != sum && std::bit_cast<uint64_t>(near) % 2 == 0) {
    near = std::nextafter(near, sum > near ? HUGE_VAL : -HUGE_VAL);
  }
  return RoundToFloat(near, type);
}

// How far `actual` is from a sum. The end of the range stands for all that lies
// beyond it, as an infinity does in a dtype that has one.
long double DistanceOf(long double actual, const TrueSum& sum,
                       const DTypeInfo& type) {
  if (std::isnan(actual)) return INFINITY;
  const long double lowest = LowestOf(type);
  const long double highest = HighestOf(type);
  if (std::isinf(actual) ||
      (!type.has_infinity && (actual == lowest || actual == highest))) {
    return std::max(0.0L, actual > 0 ? highest - sum.high : sum.high - lowest);
  }
  return std::abs(actual - sum.high - sum.low);
}

// The elements that one call examines.
class Examined {
 public:
  Examined(absl::Span<const Run> runs, const std::byte* actual,
           const DTypeInfo& type)
      : runs_(runs), actual_(actual), type_(type) {
    findings_.outcomes.resize(ElementsIn(runs), Outcome::kRight);
  }

  // These count elements by their place among those of the runs.
  long double ActualAt(int64_t place) const {
    return LoadNumber(actual_ + place * type_.size, type_);
  }
  void SetOutcome(int64_t place, Outcome outcome) {
    findings_.outcomes[place] = outcome;
  }
  void Merge(const Tally& tally) {
    const std::lock_guard lock(mutex_);
    findings_.tally.Merge(tally);
  }

  // With the worst element named by its index in the tensor.
  Findings Finish() && {
    int64_t& worst = findings_.tally.worst.index;
    if (worst >= 0) {
      const Run* run = runs_.data();
      for (; worst >= run->count; ++run) worst -= run->count;
      worst += run->first;
    }
    return std::move(findings_);
  }

 private:
  absl::Span<const Run> runs_;
  const std::byte* actual_;
  const DTypeInfo& type_;
  std::mutex mutex_;  // Guards the tally.
  Findings findings_;
};

class TileJudge final : public product::SumConsumer {
 public:
  TileJudge(const ProductBound& bound, const product::Factors& factors,
            const product::Tile& tile, const product::Estimator& estimator,
            Examined& examined)
      : bound_(bound),
        tile_(tile),
        estimator_(estimator),
        examined_(examined),
        repetition_(factors, tile, bound.accumulator()) {}

  const Tally& tally() const { return tally_; }

  void Offer(int64_t row, absl::Span<const product::Estimate> estimates,
             absl::Span<uint8_t> open) override {
    for (int64_t column = 0; column < std::ssize(open); ++column) {
      const auto [high, low, error] = estimates[column];
      if (open[column] != 0 && Decide(row, column, {high, low, error})) {
        open[column] = 0;
      }
    }
  }

  void Take(int64_t row, int64_t column,
            const product::LeadingBits& sum) override {
    const long double unit =
        std::ldexp(sum.negative ? -1.0L : 1.0L, sum.exponent);
    Decide(row, column,
           {unit * 0x1p64L *
                static_cast<long double>(absl::Uint128High64(sum.magnitude)),
            unit * static_cast<long double>(absl::Uint128Low64(sum.magnitude)),
            0});
  }

 private:
  Terms TermsOf(int64_t row, int64_t column) const {
    const auto line = [](const product::LineFacts& lines, int64_t k) {
      return Terms::Line{lines.norm[k], lines.largest[k], lines.quantum[k]};
    };
    return {line(estimator_.rows(), row), line(estimator_.columns(), column),
            estimator_.Magnitude(row, column)};
  }

  // False if the sum must be known better first.
  bool Decide(int64_t row, int64_t column, const TrueSum& sum) {
    const int64_t place = tile_.PlaceOf(row, column);
    const Terms terms = TermsOf(row, column);
    Comparison comparison = {.index = place,
                             .actual = {examined_.ActualAt(place)},
                             .exact = {sum.high + sum.low}};
    const bool is_finite = std::isfinite(sum.high);
    if (!is_finite || bound_.IsExact(terms)) {
      if (sum.error > 0) return false;
      if (is_finite) ++tally_.notes[Note::EXACT_SUMS];
      DemandEquality(comparison);
    } else {
      comparison.bound =
          bound_.Of(comparison.actual[0], sum.high, terms, bound_.allowances());
      if (std::isinf(comparison.bound)) {
        examined_.SetOutcome(place, Outcome::kNoBound);
        return true;
      }
      if (sum.error > kMostEstimateError * comparison.bound) return false;
      ApplyBound(row, column, sum, terms, comparison);
    }
    if (comparison.error > comparison.bound) {
      examined_.SetOutcome(place, Outcome::kWrong);
      const bool shows_it = bound_.accumulator().is_integer() ||
                            !std::isfinite(comparison.actual[0]);
      if (is_finite && shows_it && bound_.MayOverflow(terms)) {
        ++tally_.notes[Note::ACCUMULATOR_OVERFLOW];
      }
    }
    comparison.excess =
        comparison.error == 0 ? 0 : comparison.error / comparison.bound;
    tally_.Consider(comparison);
    return true;
  }

  void DemandEquality(Comparison& comparison) const {
    const long double actual = comparison.actual[0];
    const long double exact = comparison.exact[0] =
        AsElement(comparison.exact[0], bound_.out());
    if (actual == exact || (std::isnan(actual) && std::isnan(exact))) return;
    const long double distance = std::abs(actual - exact);
    comparison.error = std::isnan(distance) ? INFINITY : distance;
  }

  void ApplyBound(int64_t row, int64_t column, const TrueSum& sum,
                  const Terms& terms, Comparison& comparison) {
    // The kernel gets the benefit of what the estimate leaves in doubt.
    comparison.error = std::max(
        0.0L, DistanceOf(comparison.actual[0], sum, bound_.out()) - sum.error);
    Allowances allowed = bound_.allowances();
    if (comparison.error > comparison.bound && !allowed.proven &&
        repetition_.TermsRepeat(row, column)) {
      allowed.terms_repeat = true;
      comparison.bound =
          bound_.Of(comparison.actual[0], sum.high, terms, allowed);
      ++tally_.notes[Note::REPEATED_TERMS];
    }
    if (comparison.bound > std::abs(sum.high) && terms.magnitude > 0) {
      ++tally_.notes[Note::WIDE_BOUND];
    }
    if (comparison.error <= comparison.bound) return;
    const auto passes_with = [&](Allowances more) {
      return comparison.error <=
             bound_.Of(comparison.actual[0], sum.high, terms, more);
    };
    if (passes_with({true, allowed.flush_to_zero})) {
      ++tally_.notes[Note::WITHIN_PROVEN_BOUND];
    }
    if (passes_with({allowed.proven, true, allowed.terms_repeat})) {
      ++tally_.notes[Note::FLUSHED_TO_ZERO];
    }
  }

  const ProductBound& bound_;
  const product::Tile& tile_;
  const product::Estimator& estimator_;
  Examined& examined_;
  Repetition repetition_;
  Tally tally_;
};

class ProductJudge final : public SpecJudge {
 public:
  ProductJudge(const CompiledSpec& expected, const ProductBound& bound)
      : SpecJudge(expected), bound_(bound) {}

  absl::StatusOr<Findings> Examine(absl::Span<const Run> runs,
                                   const std::byte* actual) const override {
    const product::Multiplier& multiplier = *product::MultiplierOf(expected());
    Examined examined(runs, actual, bound_.out());
    multiplier.ForEachTile(
        runs, [&](const product::Tile& tile, product::TileSums& sums) {
          TileJudge judge(bound_, multiplier.factors(), tile, sums.estimator(),
                          examined);
          sums.Settle(tile, /*with_magnitudes=*/true, judge);
          examined.Merge(judge.tally());
        });
    return std::move(examined).Finish();
  }

  std::string Rule() const override { return bound_.Rule(); }

 private:
  const ProductBound bound_;
};

}  // namespace

std::unique_ptr<Judge> NewProductJudge(const CompiledSpec& expected,
                                       const ProductBound& bound) {
  return std::make_unique<ProductJudge>(expected, bound);
}

}  // namespace tensorwell::check
