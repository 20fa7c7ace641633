// The shapes of a model's inputs. Extents may be formulas, and those of a
// decoder are made to fit each other.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INPUT_SHAPES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INPUT_SHAPES_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/models/model.h"
#include "client/models/onnx/inputs.h"

namespace tensorwell::onnx_graph {

// One run of a language model that is given the keys and values of its past.
struct DecodeStep {
  int64_t past = 0;    // The tokens before this step.
  int64_t tokens = 0;  // The tokens in it.
};

// By input: its one symbolic axis besides the batch, if it has just one.
using TimeAxes = absl::flat_hash_map<std::string, size_t>;

struct ShapedInputs {
  std::vector<TensorInfo> inputs;
  std::optional<DecodeStep> step = std::nullopt;
  TimeAxes time_axes = {};
};

// The inputs that no initializer backs. For a decoder, it chooses the extents
// that `extents` leaves open, and says so in `notes`. Otherwise it refuses
// them, naming the flags that would close them all.
absl::StatusOr<ShapedInputs> ShapeInputs(const onnx::GraphProto& graph,
                                         const InputExtents& extents,
                                         Notes& notes);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INPUT_SHAPES_H_
