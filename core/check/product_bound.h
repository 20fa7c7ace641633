// How far rounding can take a correct kernel from a true product. The bound is
// derived in docs/spec/bounds.md.
#ifndef TENSORWELL_CORE_CHECK_PRODUCT_BOUND_H_
#define TENSORWELL_CORE_CHECK_PRODUCT_BOUND_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "core/check/operand_format.h"
#include "core/check/sum_model.h"
#include "core/check/term_survey.h"
#include "core/tensor/dtype.h"
#include "tensorwell/v1/check.pb.h"

namespace tensorwell::check {

// What comes with the estimate of a sum, at no further cost.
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

// A kernel that adds `depth` products of `a` and `b`, and stores `out`.
struct ProductKernel {
  OperandFormat a;
  OperandFormat b;
  int64_t depth;
  const DTypeInfo* out;
};

class ProductBound {
 public:
  static absl::StatusOr<ProductBound> Create(const ProductKernel& kernel,
                                             const v1::CheckOptions& options);

  const DTypeInfo& out() const { return *kernel_.out; }
  const DTypeInfo& accumulator() const { return *accumulator_; }
  bool is_proven() const { return is_proven_; }

  // Whether the kernel holds every partial sum exactly, in any order.
  bool IsExact(const Terms& terms) const;

  // Whether a partial sum, in some order, is past the accumulator's range.
  bool MayOverflow(const Terms& terms) const;

  // These two give the most that a result may differ from `exact` towards
  // `actual`, unless IsExact. The first holds for any terms in any order. The
  // second is never larger. It holds for independent rounding errors, and needs
  // a term that is not 0.
  long double Proven(long double actual, long double exact,
                     const Terms& terms) const;
  long double Likely(long double actual, long double exact, const Terms& terms,
                     const TermProfile& profile) const;

  // No larger than either of them, and much quicker to find.
  double AtLeast(double exact, const Terms& terms) const;

  // What a loop over all elements needs for a cruder AtLeast.
  struct Screen {
    // AtLeast is no less than these shares of the magnitude and of the sum.
    double per_magnitude;
    double per_sum;
    // A sum is not exact if this share of its magnitude reaches the product of
    // its lines' quanta.
    double rounding;
  };
  Screen screen() const;

  // In words, such as "the rounding of 64 terms in float32, and ...".
  std::string Rule() const;

 private:
  // What reading a line does to its elements.
  struct InputError {
    double relative = 0;
    double absolute = 0;
  };

  // What a kernel may lose before it stores its result, apart from underflow.
  struct Losses {
    long double inputs = 0;       // By cutting them to `input_precision_`.
    long double tiny_inputs = 0;  // By their underflow.
    long double adding = 0;
    long double splitting = 0;  // By holding partial sums in `partial_sums_`.
  };

  ProductBound() = default;

  InputError InputErrorOf(const Terms::Line& line,
                          const OperandFormat& format) const;

  // Tensor cores take a subnormal factor for as large as the least normal one
  // when they align the terms. This is the most that a term then seems to be.
  double ApparentSubnormalTerm(const Terms& terms) const;

  Losses WorstLosses(const Terms& terms) const;

  // Adds underflow, and the rounding of the result.
  long double Total(long double actual, long double exact, const Terms& terms,
                    const Losses& losses) const;

  ProductKernel kernel_ = {};
  const DTypeInfo* accumulator_ = nullptr;
  Adder adder_ = {};
  bool is_proven_ = false;
  bool flushes_ = false;
  v1::CheckOptions::Precision input_precision_ = {};
  // The narrow dtype in which partial sums may be held, if there is one.
  const DTypeInfo* partial_sums_ = nullptr;

  // A unit is half an ulp of 1, and a floor half the least step between values.
  long double out_unit_ = 0;
  long double out_floor_ = 0;
  long double sum_floor_ = 0;  // The coarser of accumulator and partial sums.
  double partial_sum_unit_ = 0;
  double least_normal_ = 0;  // Of the accumulator.
  // Of each operand, where tensor cores may see its subnormals; else 0.
  double least_normal_a_ = 0;
  double least_normal_b_ = 0;
  int input_mantissa_bits_ = 0;  // These three are 0 without a precision.
  double input_ulp_ = 0;         // Of 1.
  double input_least_step_ = 0;
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_PRODUCT_BOUND_H_
