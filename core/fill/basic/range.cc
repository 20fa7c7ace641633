// range: element i is low + i * (high - low) / steps.
#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/fill/basic/strategies.h"
#include "core/fill/block_filler.h"
#include "core/fill/store.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

struct RangeRequest {
  Parameter low;
  std::optional<Parameter> high;  // Absent for a step of 1.
  bool inclusive;
  int64_t elements;

  // From `low` to `high`.
  int64_t steps() const { return std::max<int64_t>(elements - inclusive, 1); }
};

absl::Status StepsPastTheDType(const RangeRequest& range,
                               const DTypeInfo& type) {
  return Invalid(range.elements, " values in steps of 1 from low (",
                 range.low.number.ToString(), ") do not fit ", type.name,
                 "; give a high or use a wider dtype");
}

absl::Status EmptyRange(const RangeRequest& range) {
  return Invalid("high (", range.low.number.ToString(),
                 ") equals low and is excluded, so no value is left; set "
                 "inclusive or use constant");
}

// Exact, by carrying the remainder of i * distance / steps.
class IntegerRangeFiller final : public BlockFiller {
 public:
  IntegerRangeFiller(const DTypeInfo& type, absl::int128 low,
                     absl::int128 distance, uint64_t steps)
      : BlockFiller(type.size),
        type_(type),
        low_(absl::Int128Low64(low)),
        direction_(distance < 0 ? ~uint64_t{0} : 1),
        distance_(distance < 0 ? -distance : distance),
        steps_(steps),
        whole_step_(absl::Uint128Low64(distance_ / steps)),
        step_remainder_(absl::Uint128Low64(distance_ % steps)) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<uint64_t> values;
    uint64_t* next = values.data();
    for (const Run& run : block.runs) {
      const absl::uint128 product = distance_ * run.first;
      uint64_t travelled = absl::Uint128Low64(product / steps_);
      uint64_t remainder = absl::Uint128Low64(product) - travelled * steps_;
      for (int64_t k = 0; k < run.count; ++k) {
        *next++ = low_ + direction_ * travelled;
        remainder += step_remainder_;
        const bool carry = remainder >= steps_;
        remainder -= carry ? steps_ : 0;
        travelled += whole_step_ + carry;
      }
    }
    StoreIntegers(values.first(block.size), type_, out);
  }

  const DTypeInfo& type_;
  uint64_t low_;
  uint64_t direction_;
  absl::uint128 distance_;
  uint64_t steps_;
  uint64_t whole_step_;
  uint64_t step_remainder_;
};

absl::int128 IntegerOf(const Number& number) {
  return number.exact().value_or(static_cast<absl::int128>(number.real()));
}

absl::StatusOr<FillerPtr> MakeIntegerRange(const RangeRequest& range,
                                           const DTypeInfo& type) {
  TW_RETURN_IF_ERROR(EncodeParameter(range.low, type).status());
  const absl::int128 low = IntegerOf(range.low.number);
  if (!range.high) {
    if (low + range.elements - 1 > type.max_integer()) {
      return StepsPastTheDType(range, type);
    }
    return std::make_shared<IntegerRangeFiller>(type, low, 1, 1);
  }
  // An excluded end may lie just outside the dtype, as 256 does for uint8.
  const Number& high = range.high->number;
  const bool just_outside = !range.inclusive &&
                            std::abs(high.real()) <= 0x1p64 &&
                            high.real() == std::trunc(high.real()) &&
                            (IntegerOf(high) == type.max_integer() + 1 ||
                             IntegerOf(high) == type.min_integer() - 1);
  if (!just_outside) {
    TW_RETURN_IF_ERROR(EncodeParameter(*range.high, type).status());
  }
  const absl::int128 distance = IntegerOf(high) - low;
  if (distance == 0 && !range.inclusive && range.elements > 0) {
    return EmptyRange(range);
  }
  return std::make_shared<IntegerRangeFiller>(type, low, distance,
                                              range.steps());
}

// Element i is (low / unit + i * distance / steps) * unit, but `low` at i = 0
// and `high` at i = `high_at`.
struct Line {
  double low;
  double distance = 1;
  double steps = 1;
  double unit = 1;
  double high = 0;
  int64_t high_at = -1;
};

class FloatRangeFiller final : public BlockFiller {
 public:
  FloatRangeFiller(const DTypeInfo& type, Line line, Allowed<double> allowed)
      : BlockFiller(type.size),
        line_(line),
        allowed_(allowed),
        rounder_(type, allowed) {}

 private:
  void FillBlock(const Block& block, std::byte* out) const override {
    BlockArray<double> values;
    double* next = values.data();
    const double start = line_.low / line_.unit;
    for (const Run& run : block.runs) {
      for (int64_t i = run.first; i < run.first + run.count; ++i) {
        const double along =
            static_cast<double>(i) * line_.distance / line_.steps;
        *next++ = i == 0               ? line_.low
                  : i == line_.high_at ? line_.high
                                       : (start + along) * line_.unit;
      }
    }
    // The rounder would round these twice, by way of float32.
    if (const DTypeInfo& type = rounder_.type(); type.size < 4) {
      for (double& value : values.first(block.size)) {
        value =
            RoundToFloat(std::clamp(value, allowed_.min, allowed_.max), type);
      }
    }
    rounder_.Store(values.first(block.size), out);
  }

  Line line_;
  Allowed<double> allowed_;
  Rounder rounder_;
};

Number Negated(const Number& number) {
  return number.exact() ? Number::Exact(-*number.exact())
                        : Number::Plain(-number.real());
}

// The allowed values from `low` down to `high`: the mirror image of those from
// -low up to -high.
std::optional<Allowed<double>> AllowedDownward(const Number& low,
                                               const Number& high,
                                               bool inclusive,
                                               const DTypeInfo& type) {
  if (!type.is_exponent_only()) {
    const auto mirror = AllowedFloats(
        {{"low", Negated(low)}, {"high", Negated(high)}, inclusive}, type);
    if (!mirror.ok()) return std::nullopt;
    return Allowed<double>{0 - mirror->max, 0 - mirror->min};
  }
  // This dtype has no mirror image, so the end is excluded by hand.
  auto allowed = AllowedFloats({{"high", high}, {"low", low}, true}, type);
  if (!allowed.ok()) return std::nullopt;
  if (inclusive || allowed->min != RoundToFloat(high.real(), type))
    return *allowed;
  if (allowed->min < allowed->max)
    return Allowed<double>{2 * allowed->min, allowed->max};
  if (Number::Plain(allowed->min).Compare(high) > 0) return *allowed;
  return std::nullopt;
}

// The allowed values from `low` up or down to `high`.
absl::StatusOr<Allowed<double>> AllowedBetween(const Number& low,
                                               const Number& high,
                                               bool inclusive,
                                               const DTypeInfo& type) {
  if (high.Compare(low) < 0) {
    if (const auto allowed = AllowedDownward(low, high, inclusive, type))
      return *allowed;
  } else if (auto allowed =
                 AllowedFloats({{"low", low}, {"high", high}, inclusive}, type);
             allowed.ok()) {
    return allowed;
  }
  return Invalid("no ", type.name, " value lies between low (", low.ToString(),
                 ") and high (", high.ToString(),
                 "); widen the range or use a wider dtype");
}

absl::Status CheckFitsFloat(const Parameter& bound, const DTypeInfo& type) {
  const double value = bound.number.real();
  TW_RETURN_IF_ERROR(CheckFinite(bound.name, value));
  if (value >= type.min_finite() && value <= type.max_finite)
    return absl::OkStatus();
  const bool too_large = std::abs(value) > type.max_finite;
  return Invalid(bound.name, " (", bound.number.ToString(), ") does not fit ",
                 type.name, ", whose ", too_large ? "largest" : "smallest",
                 " value is ",
                 FormatDouble(too_large ? type.max_finite : type.min_finite()));
}

absl::StatusOr<FillerPtr> MakeFloatRange(const RangeRequest& range,
                                         const DTypeInfo& type) {
  TW_RETURN_IF_ERROR(CheckFitsFloat(range.low, type));
  const double low = range.low.number.real();
  Line line = {.low = low};
  Number end = Number::Plain(type.max_finite);
  if (range.high) {
    TW_RETURN_IF_ERROR(CheckFitsFloat(*range.high, type));
    end = range.high->number;
    if (end.Compare(range.low.number) == 0 && !range.inclusive &&
        range.elements > 0) {
      return EmptyRange(range);
    }
    const double high = end.real();
    // Leaves room for the product with any index.
    const double unit =
        std::max(std::abs(low), std::abs(high)) > 0x1p900 ? 0x1p66 : 1;
    line = {.low = low,
            .distance = high / unit - low / unit,
            .steps = static_cast<double>(range.steps()),
            .unit = unit,
            .high = high,
            .high_at = range.steps()};
  } else if (low + static_cast<double>(range.elements - 1) > type.max_finite) {
    return StepsPastTheDType(range, type);
  }
  const bool inclusive =
      range.inclusive || !range.high || end.Compare(range.low.number) == 0;
  TW_ASSIGN_OR_RETURN(const Allowed<double> allowed,
                      AllowedBetween(range.low.number, end, inclusive, type));
  return std::make_shared<FloatRangeFiller>(type, line, allowed);
}

}  // namespace

absl::StatusOr<FillerPtr> CompileRange(const FillContext& context) {
  v1::Range& params = *context.spec().mutable_range();
  RangeRequest range = {ReadParameter(params, "low", Number::Plain(0)),
                        std::nullopt, params.inclusive(),
                        context.compiled.elements};
  if (const std::optional<Number> high = GetNumber(params, "high")) {
    range.high = {"high", *high};
  }
  return context.type().is_float() ? MakeFloatRange(range, context.type())
                                   : MakeIntegerRange(range, context.type());
}

}  // namespace tensorwell
