// The verdict on the elements of a tile.
#ifndef TENSORWELL_CORE_FORMULA_ALLOWANCE_H_
#define TENSORWELL_CORE_FORMULA_ALLOWANCE_H_

#include <string>

#include "absl/types/span.h"
#include "core/check/judge.h"
#include "core/formula/lowering.h"

namespace tensorwell::formula {

// An element passes if it is within half its own ulp, plus check::kDeviations
// standard deviations of the sampled errors, plus what underflow may lose.
class Allowance {
 public:
  Allowance(const Precision& precision, const Target& target);

  // Examines the elements of `runs`, which ascend and lie in the box of the two
  // values. `shape` is that of the whole result.
  check::Findings Examine(const Value& actual, const Value& expected,
                          ShapeView shape, absl::Span<const Run> runs) const;

  // What passes, to follow "allowed: ".
  std::string Rule() const;

 private:
  double HalfUlp(double actual, double exact) const;
  // `worst` is the excess of the tally's worst element, in a quicker type.
  check::Outcome Judge(int64_t index, double actual, double exact,
                       double spread, check::Tally& tally, double& worst) const;

  Precision precision_;
  const DTypeInfo& type_;
  // These are 0 where the result is not rounded to a float.
  double rounding_ = 0;  // Half an ulp of 1.
  double least_normal_ = 0;
  double underflow_ = 0;
};

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_ALLOWANCE_H_
