// Numeric parameters that have exact twins: `low`, `low_int` and `low_uint`.
#ifndef TENSORWELL_CORE_TENSOR_NUMBER_H_
#define TENSORWELL_CORE_TENSOR_NUMBER_H_

#include <google/protobuf/message.h>

#include <optional>
#include <string>

#include "absl/numeric/int128.h"

namespace tensorwell {

// A plain number, or an exact integer below 2^64 in size.
class Number {
 public:
  static Number Plain(double value) { return {value, std::nullopt}; }
  static Number Exact(absl::int128 value);

  // Rounded to nearest, if it is an exact integer that no double holds.
  double real() const { return real_; }
  const std::optional<absl::int128>& exact() const { return exact_; }

  // Negative, 0 or positive as this is below, at or above `other`, compared
  // without rounding. Neither may be NaN.
  int Compare(const Number& other) const;

  std::string ToString() const;

 private:
  Number(double real, std::optional<absl::int128> exact)
      : real_(real), exact_(exact) {}

  double real_;
  std::optional<absl::int128> exact_;
};

// Reads the double field `name` of `message` or, where it has them, its twins.
std::optional<Number> GetNumber(const google::protobuf::Message& message,
                                const std::string& name);

// Writes that field, or a twin if there is one and a double would not do.
void SetNumber(google::protobuf::Message& message, const std::string& name,
               const Number& number);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_NUMBER_H_
