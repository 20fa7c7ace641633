// Inputs that an ONNX model accepts.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INPUTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INPUTS_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "client/io/bytes.h"
#include "client/models/model.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// What the model leaves open. An entry that applies to nothing is an error.
struct InputExtents {
  // By symbolic name; "*" stands for all the others, and those with no name.
  std::map<std::string, int64_t> dims;
  // Whole shapes, by input.
  std::map<std::string, Shape> shapes;
};

// What cannot be promised of an input unless a rule decides it, by its name.
using InputDoubts = std::map<std::string, std::string>;

// Adds the graph inputs that no initializer backs to a plan whose strategies
// are already set, and gives it defaults that suit inputs. One that is no
// tensor, or has a dtype that is not ours, has DTYPE_UNSPECIFIED. External data
// is not read.
absl::StatusOr<InputDoubts> AddOnnxInputs(ByteSource& model,
                                          const InputExtents& extents,
                                          v1::ModelPlan& plan);

// The same under the realistic preset, which makes inputs fit each other. The
// plan itself has no preset: the engine's are for weights.
absl::StatusOr<InputDoubts> AddRealisticOnnxInputs(ByteSource& model,
                                                   const InputExtents& extents,
                                                   v1::ModelPlan& plan,
                                                   Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INPUTS_H_
