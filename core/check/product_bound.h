// How far rounding can take a correct kernel from a true product. The bound is
// derived in docs/checking.md.
#ifndef TENSORWELL_CORE_CHECK_PRODUCT_BOUND_H_
#define TENSORWELL_CORE_CHECK_PRODUCT_BOUND_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/tensor/dtype.h"
#include "tensorwell/v1/check.pb.h"

namespace tensorwell::check {

// The terms of one sum, as far as the bound depends on them.
struct Terms {
  struct Line {
    double norm;     // Euclidean.
    double largest;  // In magnitude.
    double quantum;  // A power of two that divides every element.
  };

  Line a;
  Line b;
  double magnitude;  // The sum of the terms' magnitudes: |A| |B|.
};

// The options that a judge also tries, to explain a failure.
struct Allowances {
  bool proven;
  bool flush_to_zero;
  bool terms_repeat = false;  // So their rounding errors are not independent.
};

class ProductBound {
 public:
  // For a kernel that adds `depth` products of `a` and `b`, and stores `out`.
  static absl::StatusOr<ProductBound> Create(const DTypeInfo& a,
                                             const DTypeInfo& b, int64_t depth,
                                             const DTypeInfo& out,
                                             const v1::CheckOptions& options);

  const DTypeInfo& out() const { return *out_; }
  const DTypeInfo& accumulator() const { return *accumulator_; }
  Allowances allowances() const { return allowances_; }

  // Whether the accumulator holds every partial sum exactly, in any order.
  bool IsExact(const Terms& terms) const;

  // Whether a partial sum, in some order, is past the accumulator's range.
  bool MayOverflow(const Terms& terms) const;

  // The most that a result may differ from `exact` towards `actual`, unless
  // IsExact.
  long double Of(long double actual, long double exact, const Terms& terms,
                 Allowances allowances) const;

  // In words, such as "the rounding of 64 terms in float32, and ...".
  std::string Rule() const;

 private:
  // What reading a line does to its elements.
  struct InputError {
    long double relative = 0;
    long double absolute = 0;
  };

  ProductBound() = default;

  // What the accumulator's roundings may lose, in units of half an ulp of 1.
  long double RoundedAmount(const Terms& terms, long double from_inputs,
                            Allowances allowances) const;

  InputError InputErrorOf(const Terms::Line& line, const DTypeInfo& type,
                          bool flush_to_zero) const;

  const DTypeInfo* a_ = nullptr;
  const DTypeInfo* b_ = nullptr;
  const DTypeInfo* out_ = nullptr;
  const DTypeInfo* accumulator_ = nullptr;
  int64_t depth_ = 0;
  Allowances allowances_ = {};
  v1::CheckOptions::Precision input_precision_ = {};

  // Half an ulp of 1, and half the least step between two values.
  long double out_unit_ = 0;
  long double out_floor_ = 0;
  long double accumulator_unit_ = 0;
  long double accumulator_floor_ = 0;
  double least_normal_ = 0;  // Of the accumulator.
  double input_ulp_ = 0;     // Of 1, in `input_precision_`; 0 without one.
  double root_of_depth_ = 0;
  double likely_roundings_ = 0;  // What stands for K if errors are independent.
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_PRODUCT_BOUND_H_
