// The pieces from which plans build their specs.
#ifndef TENSORWELL_CORE_PLAN_SPEC_BUILDERS_H_
#define TENSORWELL_CORE_PLAN_SPEC_BUILDERS_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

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

// From `low` up to `high`, which is left out.
Spec LogUniformSpec(const StreamKey& stream, DType dtype, ShapeView shape,
                    double low, double high);

Spec ConstantSpec(DType dtype, ShapeView shape, double value);

// 0, 1, 2, ...
Spec CountingSpec(DType dtype, ShapeView shape);

// values * scales, in a float dtype.
Spec Dequantized(Spec values, Spec scales, DType dtype);

// (values - zero) * scale, in a float dtype.
Spec Rescaled(Spec values, double zero, double scale, DType dtype);

Spec Converted(Spec of, DType dtype);

// The elements of `of`, side by side along the last axis in integers of
// `dtype`.
Spec PackedInto(Spec of, DType dtype);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_SPEC_BUILDERS_H_
