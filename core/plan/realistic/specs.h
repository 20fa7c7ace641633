// The pieces from which the realistic preset builds its specs.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_SPECS_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_SPECS_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell::realistic {

using Spec = v1::TensorSpec;

// The random stream of one tensor.
struct StreamKey {
  uint64_t seed = 0;
  std::string name;

  // An independent stream, for one of several operands.
  StreamKey Part(absl::string_view part) const;
};

// With no strategy, which for integers is uniform over the dtype.
Spec Drawn(const StreamKey& stream, DType dtype, ShapeView shape);

Spec NormalSpec(const StreamKey& stream, DType dtype, ShapeView shape,
                double mean, double std);

// Both bounds are included.
Spec UniformSpec(const StreamKey& stream, DType dtype, ShapeView shape,
                 double low, double high);

Spec ConstantSpec(DType dtype, ShapeView shape, double value);

// 0, 1, 2, ...
Spec CountingSpec(DType dtype, ShapeView shape);

// (values - zero) * scale, in a float dtype.
Spec Rescaled(Spec values, double zero, double scale, DType dtype);

Spec Converted(Spec of, DType dtype);

// The elements of `of`, side by side along the last axis in integers of
// `dtype`.
Spec PackedInto(Spec of, DType dtype);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_SPECS_H_
