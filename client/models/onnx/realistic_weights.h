// What an ONNX model's graph tells the realistic preset about its tensors.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_WEIGHTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_WEIGHTS_H_

#include <onnx/onnx_pb.h>

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/models/model.h"
#include "client/models/onnx/weights.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// As WeightsOf, with advice for each, and with every Constant node that could
// be learned. Adds to `notes` the attributes that might be learned. External
// data is read beside `path`, and `plan` gives the seed.
absl::StatusOr<std::vector<OnnxWeight>> RealisticWeightsOf(
    onnx::ModelProto& model, const std::optional<std::string>& path,
    const v1::ModelPlan& plan, Notes& notes);

// Adds the caveats of `weights`, but for those that a rule of their plan
// decided.
void AddNotesOnWeights(const std::vector<OnnxWeight>& weights,
                       const std::vector<v1::PlannedTensor>& plan,
                       Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_WEIGHTS_H_
