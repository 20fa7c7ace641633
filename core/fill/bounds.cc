#include "core/fill/bounds.h"

#include <google/protobuf/descriptor.h>

#include <cmath>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

Allowed<Number> Extremes(const DTypeInfo& type) {
  if (type.is_float()) {
    return {Number::Plain(type.min_finite()), Number::Plain(type.max_finite)};
  }
  return {Number::Exact(type.min_integer()), Number::Exact(type.max_integer())};
}

bool Within(const Number& number, const Allowed<Number>& range) {
  return number.Compare(range.min) >= 0 && number.Compare(range.max) <= 0;
}

std::string Show(const Parameter& parameter) {
  return absl::StrCat(parameter.name, " (", parameter.number.ToString(), ")");
}

std::string ShowRange(const DTypeInfo& type) {
  const Allowed<Number> range = Extremes(type);
  return absl::StrCat(type.name, ", which runs from ", range.min.ToString(),
                      " to ", range.max.ToString());
}

absl::Status NothingAllowed(const Interval& interval, absl::string_view what) {
  return Invalid("from ", Show(interval.low), " to ", Show(interval.high),
                 interval.inclusive ? "" : ", excluded,",
                 " there is no value of ", what,
                 "; widen the interval or use another dtype");
}

absl::Status CheckNotNan(const Parameter& parameter) {
  if (!std::isnan(parameter.number.real())) return absl::OkStatus();
  return Invalid(parameter.name, " is nan; give a number");
}

// The next value of a float dtype above (direction 1) or below (-1) `value`.
double Neighbour(double value, int direction, const DTypeInfo& type) {
  if (type.is_exponent_only()) return std::ldexp(value, direction);
  if (value == 0) return direction * type.min_positive();
  // The code before this one is -0, which is NaN in some dtypes.
  if (value == -type.min_positive() && direction > 0) return 0;
  const uint64_t bits = EncodeFloat(value, type);
  return DecodeFloat((value > 0) == (direction > 0) ? bits + 1 : bits - 1,
                     type);
}

}  // namespace

Parameter ReadParameter(google::protobuf::Message& params,
                        const std::string& name, const Number& fallback) {
  const std::optional<Number> given = GetNumber(params, name);
  if (!given) SetNumber(params, name, fallback);
  return {name, given.value_or(fallback)};
}

absl::Status CheckFinite(absl::string_view name, double value) {
  if (std::isfinite(value)) return absl::OkStatus();
  return Invalid(name, " is ", FormatDouble(value), "; give a finite number");
}

absl::Status CheckNonNegative(absl::string_view name, double value) {
  if (value < 0) {
    return Invalid(name, " (", FormatDouble(value), ") must be 0 or more");
  }
  return CheckFinite(name, value);
}

absl::Status CheckProbability(absl::string_view name, double value) {
  if (value >= 0 && value <= 1) return absl::OkStatus();
  return Invalid(name, " (", FormatDouble(value), ") must be from 0 to 1");
}

absl::Status CheckHoldsZero(const DTypeInfo& type) {
  if (!type.is_exponent_only()) return absl::OkStatus();
  return Invalid(
      type.name,
      " holds only powers of two, and not even 0; use another dtype");
}

absl::Status CheckUnrounded(const Parameter& parameter, const DTypeInfo& type) {
  TW_RETURN_IF_ERROR(CheckNotNan(parameter));
  const Number& number = parameter.number;
  if (type.is_float() || number.exact() || std::abs(number.real()) < 0x1p53 ||
      !Within(number, Extremes(type))) {
    return absl::OkStatus();
  }
  if (number.real() == -0x1p63) {
    return Invalid(Show(parameter),
                   " may have been rounded from a number below the range of ",
                   ShowRange(type),
                   "; give one in that range, exactly (in JSON, as ",
                   parameter.name, "_int)");
  }
  return Invalid(Show(parameter),
                 " is 2^53 or more in size and may have been rounded; give it "
                 "exactly, as ",
                 parameter.name, number.real() < 0x1p63 ? "_int" : "_uint");
}

absl::StatusOr<uint64_t> EncodeParameter(const Parameter& parameter,
                                         const DTypeInfo& type) {
  const Number& number = parameter.number;
  const double real = number.real();
  if (type.is_float()) {
    if (const auto bits = EncodeFloatIfItFits(real, type)) return *bits;
  } else {
    TW_RETURN_IF_ERROR(CheckUnrounded(parameter, type));
    if (real != std::trunc(real)) {
      return Invalid(Show(parameter), " is not a whole number, as ", type.name,
                     " needs; round it or use a float dtype");
    }
    if (Within(number, Extremes(type))) {
      return absl::Int128Low64(
          number.exact().value_or(static_cast<absl::int128>(real)));
    }
  }
  return Invalid(Show(parameter), " does not fit ", ShowRange(type));
}

absl::StatusOr<Interval> ClampInterval(Interval interval,
                                       google::protobuf::Message& params,
                                       const FillContext& context) {
  const DTypeInfo& type = context.type();
  const auto* descriptor = params.GetDescriptor();
  auto& [low, high, inclusive] = interval;
  for (const Parameter* bound : {&low, &high}) {
    const bool has_twin =
        descriptor->FindFieldByName(bound->name + "_int") != nullptr;
    TW_RETURN_IF_ERROR(has_twin ? CheckUnrounded(*bound, type)
                                : CheckNotNan(*bound));
  }
  if (const int order = low.number.Compare(high.number);
      order > 0 || (order == 0 && !inclusive)) {
    return Invalid(Show(low),
                   inclusive ? " must not be above " : " must be below ",
                   Show(high));
  }
  const Allowed<Number> range = Extremes(type);
  if (low.number.Compare(range.max) > 0 || high.number.Compare(range.min) < 0) {
    return NothingAllowed(interval, ShowRange(type));
  }
  const auto clamp = [&](Parameter& bound, const Number& extreme) {
    context.compiled.notes.push_back(
        absl::StrCat(Show(bound), " is past the range of ", type.name,
                     " and becomes ", extreme.ToString(), ", included"));
    bound.number = extreme;
    SetNumber(params, bound.name, extreme);
  };
  if (low.number.Compare(range.min) < 0) clamp(low, range.min);
  if (high.number.Compare(range.max) > 0) {
    clamp(high, range.max);
    inclusive = true;
  }
  if (const auto* field = descriptor->FindFieldByName("inclusive")) {
    params.GetReflection()->SetBool(&params, field, inclusive);
  }
  return interval;
}

absl::StatusOr<Allowed<absl::int128>> AllowedIntegers(const Interval& interval,
                                                      const DTypeInfo& type) {
  const auto rounded = [](const Number& number, bool up) {
    return number.exact().value_or(static_cast<absl::int128>(
        up ? std::ceil(number.real()) : std::floor(number.real())));
  };
  const Number& high = interval.high.number;
  const Allowed<absl::int128> allowed = {
      rounded(interval.low.number, true),
      interval.inclusive ? rounded(high, false) : rounded(high, true) - 1};
  if (allowed.min > allowed.max) return NothingAllowed(interval, type.name);
  return allowed;
}

absl::StatusOr<Allowed<double>> AllowedFloats(const Interval& interval,
                                              const DTypeInfo& type) {
  const Number& low = interval.low.number;
  const Number& high = interval.high.number;
  double min = RoundToFloat(low.real(), type);
  if (Number::Plain(min).Compare(low) < 0) min = Neighbour(min, 1, type);

  const double nearest = RoundToFloat(high.real(), type);
  const int order = Number::Plain(nearest).Compare(high);
  // Leaving out the float nearest to an excluded bound keeps `x < high` true
  // once the caller has rounded `high` to the dtype.
  const bool keep_nearest =
      interval.inclusive ? order <= 0 : order < 0 && nearest == min;
  const double max = keep_nearest ? nearest : Neighbour(nearest, -1, type);
  if (!(min <= max)) return NothingAllowed(interval, type.name);
  // Adding 0 turns -0 into +0.
  return Allowed<double>{min + 0.0, max + 0.0};
}

}  // namespace tensorwell
