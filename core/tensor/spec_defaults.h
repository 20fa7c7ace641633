// For a spec that leaves its shape or its dtype to the tensor that it meets.
#ifndef TENSORWELL_CORE_TENSOR_SPEC_DEFAULTS_H_
#define TENSORWELL_CORE_TENSOR_SPEC_DEFAULTS_H_

#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

// Whether the spec's shape follows from its operands. One that takes windows is
// broadcast to any shape instead.
bool IsDerived(const v1::TensorSpec& spec);

// Gives the spec `shape` if it has none and derives none, and `dtype` if it has
// none.
void DefaultTo(ShapeView shape, DType dtype, v1::TensorSpec& spec);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_SPEC_DEFAULTS_H_
