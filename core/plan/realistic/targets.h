// The values that a weight is to stand for, however it is stored.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_TARGETS_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_TARGETS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "core/plan/realistic/network.h"
#include "core/plan/spec_builders.h"

namespace tensorwell::realistic {

struct Target {
  enum Distribution {
    kNormal,   // `spread` is the deviation.
    kUniform,  // It is the farthest that a value lies from `centre`.
    kSigns,    // It is how far every value lies.
  };

  Distribution distribution = kNormal;
  double centre = 0;
  double spread = 0;
  std::string reason;
  std::string warning = {};

  Spec AsFloats(const StreamKey& stream, DType dtype, ShapeView shape) const;
};

// A weight as the model computes with it. For a quantised one, `name` and
// `shape` are those that it had as floats.
struct Weight {
  Weight(const Network& network, const v1::ModelTensor& tensor);
  Weight(const Network& network, const v1::ModelTensor& tensor,
         absl::string_view float_name, Shape float_shape);

  const v1::ModelTensor& tensor;
  TensorName name;
  Shape shape;
  Role role;
  // Where the graph or the way of storing it tells.
  std::optional<double> fan_in;
};

// Whether a matrix, or a stack of them, is stored [in, out]. Where its shape
// does not tell, the `trait` of the family does.
bool IsTransposed(const Weight& weight, const Network& network,
                  Family::Trait trait);

// `weight` is learned: its role is not kPositionIds or kCounter.
Target TargetOf(const Weight& weight, const Network& network);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_TARGETS_H_
