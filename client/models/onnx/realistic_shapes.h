// The shapes of a model's inputs under the realistic preset, where extents may
// be formulas, and those of a decoder are made to fit each other.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_SHAPES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_SHAPES_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/models/model.h"
#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/inputs.h"

namespace tensorwell {

// One run of a language model that is given the keys and values of its past.
struct DecodeStep {
  int64_t past = 0;    // The tokens before this step.
  int64_t tokens = 0;  // The tokens in it.
};

struct ShapedInputs {
  std::vector<TensorInfo> inputs;
  std::optional<DecodeStep> step = std::nullopt;
  // By input: its one symbolic axis besides the batch, if it has just one.
  Dataflow::Marks<size_t> time_axes = {};
};

// As InputsOf. For a decoder, it chooses the extents that `extents` leaves
// open, and says so in `notes`.
absl::StatusOr<ShapedInputs> RealisticInputsOf(const onnx::GraphProto& graph,
                                               const InputExtents& extents,
                                               Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_SHAPES_H_
