#ifndef TENSORWELL_CORE_CHECK_OPERAND_FORMAT_H_
#define TENSORWELL_CORE_CHECK_OPERAND_FORMAT_H_

#include "core/check/sum_model.h"
#include "core/tensor/dtype.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell::check {

// The numbers that a kernel multiplies for an operand. They may be narrower
// than its dtype: float8 codes that `dequantize` scales, or bfloat16 values
// that `convert` has only widened.
struct OperandFormat {
  // `operand` is part of a resolved spec.
  static OperandFormat Of(const v1::Operand& operand);

  const DTypeInfo* type;
  bool is_scaled = false;  // The operand is not those numbers themselves.
};

// The coarsest hardware that may add up products of `a` and `b` in float32.
Adder AdderFor(const DTypeInfo& a, const DTypeInfo& b);

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_OPERAND_FORMAT_H_
