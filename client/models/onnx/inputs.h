// Inputs that an ONNX model accepts.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INPUTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INPUTS_H_

#include <cstdint>
#include <map>
#include <optional>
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

// The inputs that only a rule can decide, by name, each with the cause as words
// that follow the name: "is a setting of Reshape".
using OpenInputs = std::map<std::string, std::string>;

// Adds the graph inputs that no initializer backs to a plan whose strategies
// are already set, with values that suit the graph and each other. Those that
// are open are added as kept. External data is read beside `path`, if there is
// one, and is not needed.
absl::StatusOr<OpenInputs> AddOnnxInputs(ByteSource& model,
                                         const std::optional<std::string>& path,
                                         const InputExtents& extents,
                                         v1::ModelPlan& plan, Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INPUTS_H_
