#include "core/tensor/spec_defaults.h"

#include "core/tensor/operand_field.h"

namespace tensorwell {

bool IsDerived(const v1::TensorSpec& spec) {
  const google::protobuf::Message* params = StrategyParams(spec);
  return params != nullptr && !OperandField::AllIn(*params).empty() &&
         !OperandField::WindowedIn(spec).has_value();
}

void DefaultTo(ShapeView shape, DType dtype, v1::TensorSpec& spec) {
  if (spec.shape().empty() && !IsDerived(spec)) {
    spec.mutable_shape()->Add(shape.begin(), shape.end());
  }
  if (spec.dtype() == v1::DTYPE_UNSPECIFIED) spec.set_dtype(dtype);
}

}  // namespace tensorwell
