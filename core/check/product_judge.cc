// Elements that must be as close to the sums of a product as rounding explains.
#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <mutex>

#include "core/base/status.h"
#include "core/check/product_bound.h"
#include "core/check/spec_judges.h"
#include "core/check/term_survey.h"
#include "core/fill/product/multiplier.h"
#include "core/fill/product/product.h"
#include "core/fill/runs.h"
#include "core/tensor/element.h"

namespace tensorwell::check {
namespace {

using Note = v1::CheckNote;

// An estimate will do if its error is at most this share of the bound.
constexpr double kMostEstimateError = 0x1p-16;

// Of a sum and of its magnitude, in a tile.
constexpr double kSecondsPerTerm = 0.1e-9;

// Terms get a note if each is expected so many times.
constexpr double kNotableRepeats = 8;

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
  // Round to odd, so that rounding again to a narrower dtype gives what one
  // rounding would.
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
  void LoadRow(int64_t first_place, absl::Span<double> out) const {
    LoadDoubles(actual_ + first_place * type_.size, type_, out);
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

// An option that was not given, and the bound that it would lead to.
struct Remedy {
  Note::Kind note;
  ProductBound bound;
};

std::vector<Remedy> RemediesFor(const ProductKernel& kernel,
                                const v1::CheckOptions& given) {
  using Options = v1::CheckOptions;
  std::vector<Remedy> remedies;
  const auto add = [&](Note::Kind note, auto setter, auto value) {
    Options options = given;
    (options.*setter)(value);
    if (const auto bound = ProductBound::Create(kernel, options); bound.ok()) {
      remedies.push_back({note, *bound});
    }
  };
  add(Note::WITHIN_PROVEN_BOUND, &Options::set_proven, true);
  add(Note::FLUSHED_TO_ZERO, &Options::set_flush_to_zero, true);
  add(Note::WITHIN_ROUNDING_EVERYWHERE, &Options::set_rounding,
      Options::EVERYWHERE);
  // The two are as precise, and a kernel cuts one operand to the other's dtype.
  if (kernel.a.type->dtype != v1::FLOAT16 &&
      kernel.b.type->dtype != v1::FLOAT16) {
    add(Note::WITHIN_TF32, &Options::set_input_precision, Options::TF32);
  }
  add(Note::WITHIN_FLOAT16, &Options::set_input_precision, Options::FLOAT16);
  add(Note::WITHIN_BFLOAT16, &Options::set_input_precision, Options::BFLOAT16);
  return remedies;
}

class TileJudge final : public product::SumConsumer {
 public:
  TileJudge(const ProductBound& bound, absl::Span<const Remedy> remedies,
            const product::Factors& factors, const product::Tile& tile,
            const product::Estimator& estimator, Examined& examined)
      : bound_(bound),
        remedies_(remedies),
        depth_(factors.depth),
        tile_(tile),
        estimator_(estimator),
        examined_(examined),
        survey_(factors, tile, estimator, bound.accumulator()) {}

  const Tally& tally() const { return tally_; }

  void Offer(int64_t row, absl::Span<const product::Estimate> estimates,
             absl::Span<uint8_t> open) override {
    CloseThePlainlyRight(row, estimates, open);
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
  struct Element {
    int64_t row;  // In the tile.
    int64_t column;
    TrueSum sum;
    Terms terms;
  };

  Terms TermsOf(int64_t row, int64_t column) const {
    const auto line = [](const product::LineFacts& lines, int64_t k) {
      return Terms::Line{lines.norm[k], lines.largest[k], lines.quantum[k]};
    };
    return {line(estimator_.rows(), row), line(estimator_.columns(), column),
            estimator_.Magnitude(row, column)};
  }

  // A first pass of IsUnremarkable over a row, in doubles and with a cruder
  // bound. It leaves few elements for Decide.
  void CloseThePlainlyRight(int64_t row,
                            absl::Span<const product::Estimate> estimates,
                            absl::Span<uint8_t> open) {
    if (tally_.telling == 0 || !bound_.out().is_float()) return;
    actuals_.resize(open.size());
    examined_.LoadRow(tile_.PlaceOf(row, 0), absl::MakeSpan(actuals_));
    const auto excess =
        static_cast<double>(std::min(tally_.worst.excess, 1.0L));
    // Copies, which a write to `open` cannot be thought to change.
    const ProductBound::Screen screen = bound_.screen();
    const double norm = estimator_.rows().norm[row];
    const double quantum = estimator_.rows().quantum[row];
    const double* const norms = estimator_.columns().norm.data();
    const double* const quanta = estimator_.columns().quantum.data();
    const double* const actuals = actuals_.data();
    for (int64_t column = 0; column < std::ssize(open); ++column) {
      const auto [high, low, error] = estimates[column];
      const double magnitude = estimator_.Magnitude(row, column);
      const double least =
          screen.per_magnitude * magnitude + screen.per_sum * std::abs(high);
      const double rounding = screen.rounding * magnitude;
      const bool is_inexact =
          rounding >= std::max(quantum * quanta[column], DBL_MIN);
      if (is_inexact && std::isnormal(least) &&
          std::isfinite(norm * norms[column]) &&
          std::abs(actuals[column] - high - low) + error < excess * least) {
        open[column] = 0;
      }
    }
  }

  // False if the sum must be known better first.
  bool Decide(int64_t row, int64_t column, const TrueSum& sum) {
    const int64_t place = tile_.PlaceOf(row, column);
    const Element element = {row, column, sum, TermsOf(row, column)};
    const long double actual = examined_.ActualAt(place);
    const bool is_finite = std::isfinite(sum.high);
    const bool is_exact = !is_finite || bound_.IsExact(element.terms);
    if (!is_exact && IsUnremarkable(element, actual)) return true;
    Comparison comparison = {
        .index = place, .actual = {actual}, .exact = {sum.high + sum.low}};
    if (is_exact) {
      if (sum.error > 0) return false;
      if (is_finite) ++tally_.notes[Note::EXACT_SUMS];
      DemandEquality(comparison);
    } else {
      comparison.bound = MildestBound(bound_, element, actual);
      if (std::isinf(comparison.bound)) {
        examined_.SetOutcome(place, Outcome::kNoBound);
        return true;
      }
      if (sum.error > kMostEstimateError * comparison.bound) return false;
      comparison.error = ErrorOf(actual, sum);
      if (comparison.error > comparison.bound) Reconsider(element, comparison);
    }
    if (comparison.error > comparison.bound) {
      examined_.SetOutcome(place, Outcome::kWrong);
      if (is_finite) Explain(element, actual);
    } else {
      Weigh(element, actual, is_exact);
    }
    comparison.excess =
        comparison.error == 0 ? 0 : comparison.error / comparison.bound;
    tally_.Consider(comparison);
    return true;
  }

  // Whether an element is plainly right, and has nothing to add to the tally.
  // That holds for nearly all, and is much quicker to tell than their bounds.
  bool IsUnremarkable(const Element& element, long double actual) const {
    const TrueSum& sum = element.sum;
    const double least =
        bound_.AtLeast(static_cast<double>(sum.high), element.terms);
    return tally_.telling > 0 && std::isnormal(least) &&
           std::isfinite(element.terms.a.norm * element.terms.b.norm) &&
           std::abs(actual - sum.high - sum.low) + sum.error <
               std::min(tally_.worst.excess, 1.0L) * least;
  }

  void DemandEquality(Comparison& comparison) const {
    const long double actual = comparison.actual[0];
    const long double exact = comparison.exact[0] =
        AsElement(comparison.exact[0], bound_.out());
    if (actual == exact || (std::isnan(actual) && std::isnan(exact))) return;
    const long double distance = std::abs(actual - exact);
    comparison.error = std::isnan(distance) ? INFINITY : distance;
  }

  // The kernel gets the benefit of what the estimate leaves in doubt.
  long double ErrorOf(long double actual, const TrueSum& sum) const {
    return std::max(0.0L, DistanceOf(actual, sum, bound_.out()) - sum.error);
  }

  // Nearly all correct elements are within this, which needs no survey.
  long double MildestBound(const ProductBound& bound, const Element& element,
                           long double actual) const {
    const auto& [row, column, sum, terms] = element;
    if (bound.is_proven() || terms.magnitude == 0) {
      return bound.Proven(actual, sum.high, terms);
    }
    return bound.Likely(
        actual, sum.high, terms,
        TermProfile::Mildest(depth_,
                             static_cast<double>(sum.high) / terms.magnitude));
  }

  // Gives an element that is past its mildest bound the one for its own terms.
  void Reconsider(const Element& element, Comparison& comparison) {
    if (bound_.is_proven() || element.terms.magnitude == 0) return;
    // No survey can save a gross error, but the worst needs its true bound.
    const bool is_gross =
        comparison.error >
        bound_.Proven(comparison.actual[0], element.sum.high, element.terms);
    if (is_gross && comparison.error < tally_.worst.excess * comparison.bound) {
      return;
    }
    const TermProfile profile = survey_.Of(element.row, element.column);
    comparison.bound = std::max(
        comparison.bound, bound_.Likely(comparison.actual[0], element.sum.high,
                                        element.terms, profile));
    if (!is_gross &&
        1 + (profile.sum.terms - 1) * profile.sum.repeated >= kNotableRepeats) {
      ++tally_.notes[Note::REPEATED_TERMS];
    }
  }

  bool Passes(const ProductBound& bound, const Element& element,
              long double actual) {
    const auto& [row, column, sum, terms] = element;
    const long double error = ErrorOf(actual, sum);
    if (error > bound.Proven(actual, sum.high, terms)) return false;
    return error <= MildestBound(bound, element, actual) ||
           error <=
               bound.Likely(actual, sum.high, terms, survey_.Of(row, column));
  }

  // Counts what may have made an element wrong.
  void Explain(const Element& element, long double actual) {
    const bool shows_overflow =
        bound_.accumulator().is_integer() || !std::isfinite(actual);
    if (shows_overflow && bound_.MayOverflow(element.terms)) {
      ++tally_.notes[Note::ACCUMULATOR_OVERFLOW];
    }
    // A remedy counts only if it passes all, so one that has failed is dropped.
    for (const auto& [note, bound] : remedies_) {
      if (tally_.notes[note] == wrong_ && !bound.IsExact(element.terms) &&
          Passes(bound, element, actual)) {
        ++tally_.notes[note];
      }
    }
    ++wrong_;
  }

  // Counts what a right element shows.
  void Weigh(const Element& element, long double actual, bool is_exact) {
    const Terms& terms = element.terms;
    if (depth_ > 0 && actual == 0 &&
        (terms.a.largest == 0 || terms.b.largest == 0)) {
      ++tally_.notes[Note::ZERO_OPERAND];
      return;
    }
    // One telling element is enough, so after it the question is not asked.
    const long double exact = element.sum.high;
    const bool half_passes =
        tally_.telling == 0 && std::isfinite(exact) && exact != 0 &&
        (is_exact ? AsElement(exact / 2, bound_.out()) == actual
                  : Passes(bound_, element, exact / 2));
    tally_.Weigh(static_cast<double>(actual), static_cast<double>(exact),
                 half_passes);
  }

  const ProductBound& bound_;
  const absl::Span<const Remedy> remedies_;
  const int64_t depth_;
  const product::Tile& tile_;
  const product::Estimator& estimator_;
  Examined& examined_;
  TermSurvey survey_;
  Tally tally_;
  std::vector<double> actuals_;  // Of a row.
  int64_t wrong_ = 0;            // Elements that Explain has seen.
};

class ProductJudge final : public SpecJudge {
 public:
  ProductJudge(const CompiledSpec& expected, const ProductBound& bound,
               std::vector<Remedy> remedies)
      : SpecJudge(expected),
        multiplier_(*product::MultiplierOf(expected)),
        bound_(bound),
        remedies_(std::move(remedies)) {}

  absl::StatusOr<Findings> Examine(absl::Span<const Run> runs,
                                   const std::byte* actual) const override {
    Examined examined(runs, actual, bound_.out());
    multiplier_.ForEachTile(
        runs, [&](const product::Tile& tile, product::TileSums& sums) {
          TileJudge judge(bound_, remedies_, multiplier_.factors(), tile,
                          sums.estimator(), examined);
          sums.Settle(tile, /*with_magnitudes=*/true, judge);
          examined.Merge(judge.tally());
        });
    return std::move(examined).Finish();
  }

  // The spec's own cost is that of an element alone. In a whole product, each
  // element of an operand serves a row or a column of a tile.
  double SecondsFor(int64_t count) const override {
    constexpr int64_t kSmallTile = 64;
    const CompiledSpec& spec = expected();
    const double alone = SpecJudge::SecondsFor(count);
    if (count == 0 || count < spec.elements || spec.grain_size > 1)
      return alone;
    const auto uses = static_cast<double>(std::min(
        {spec.shape.back(), spec.shape[spec.shape.size() - 2], kSmallTile}));
    return alone -
           static_cast<double>(count) * spec.cost.per_element * (1 - 1 / uses) +
           static_cast<double>(count) *
               static_cast<double>(multiplier_.factors().depth) *
               kSecondsPerTerm;
  }

  std::string Rule() const override { return bound_.Rule(); }

  int64_t WorkingBytes(int64_t count) const override {
    return SpecJudge::WorkingBytes(count) +
           multiplier_.ThreadsFor(count) *
               TermSurvey::BytesFor(multiplier_.TileFor(count),
                                    multiplier_.factors().depth);
  }

 private:
  const product::Multiplier& multiplier_;
  const ProductBound bound_;
  const std::vector<Remedy> remedies_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Judge>> NewProductJudge(
    const CompiledSpec& expected, const DTypeInfo& type,
    const v1::CheckOptions& options) {
  const product::Factors& factors = product::MultiplierOf(expected)->factors();
  if (InfoOf(options.accumulate()).is_integer() &&
      (factors.a.type().is_float() || factors.b.type().is_float())) {
    return Invalid("accumulate (", InfoOf(options.accumulate()).name,
                   ") cannot hold products of floats; give a float dtype");
  }
  const v1::Product& params = expected.resolved.product();
  const ProductKernel kernel = {.a = OperandFormat::Of(params.a()),
                                .b = OperandFormat::Of(params.b()),
                                .depth = factors.depth,
                                .out = &type};
  TW_ASSIGN_OR_RETURN(const ProductBound bound,
                      ProductBound::Create(kernel, options));
  return std::make_unique<ProductJudge>(expected, bound,
                                        RemediesFor(kernel, options));
}

}  // namespace tensorwell::check
