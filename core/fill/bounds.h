// From the bounds that a spec asks for to the values that its dtype allows.
#ifndef TENSORWELL_CORE_FILL_BOUNDS_H_
#define TENSORWELL_CORE_FILL_BOUNDS_H_

#include <string>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "core/fill/strategy.h"
#include "core/tensor/number.h"

namespace tensorwell {

struct Parameter {
  std::string name;
  Number number;
};

// The parameter `name` of `params`, or else `fallback`, which is then written
// to `params`.
Parameter ReadParameter(google::protobuf::Message& params,
                        const std::string& name, const Number& fallback);

absl::Status CheckFinite(absl::string_view name, double value);
// Finite, and 0 or more.
absl::Status CheckNonNegative(absl::string_view name, double value);
// From 0 to 1.
absl::Status CheckProbability(absl::string_view name, double value);

// For a strategy that yields zeros, which a dtype of powers of two lacks.
absl::Status CheckHoldsZero(const DTypeInfo& type);

// Refuses NaN and, in an integer dtype, a plain number inside the dtype's range
// that is large enough to have been rounded.
absl::Status CheckUnrounded(const Parameter& parameter, const DTypeInfo& type);

// The bits of the element that stands for `parameter`. Refuses an overflow, and
// a fraction in an integer dtype.
absl::StatusOr<uint64_t> EncodeParameter(const Parameter& parameter,
                                         const DTypeInfo& type);

struct Interval {
  Parameter low;
  Parameter high;
  bool inclusive;  // Of `high`.
};

// Checks `interval`, and turns a bound past the dtype's range into its extreme
// finite value, included. Writes the result to `params`, `inclusive` too if
// they have one, and adds a note.
absl::StatusOr<Interval> ClampInterval(Interval interval,
                                       google::protobuf::Message& params,
                                       const FillContext& context);

// The smallest and the largest allowed value.
template <typename T>
struct Allowed {
  T min;
  T max;
};

// Each takes a clamped interval, and refuses one with no allowed value.
absl::StatusOr<Allowed<absl::int128>> AllowedIntegers(const Interval& interval,
                                                      const DTypeInfo& type);
absl::StatusOr<Allowed<double>> AllowedFloats(const Interval& interval,
                                              const DTypeInfo& type);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_BOUNDS_H_
