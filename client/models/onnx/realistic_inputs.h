// Values of inputs that must fit each other: masks, positions, lengths,
// offsets.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_INPUTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_INPUTS_H_

#include <optional>
#include <string>
#include <vector>

#include "client/models/onnx/graph_facts.h"
#include "client/models/onnx/input_demands.h"
#include "client/models/onnx/realistic_shapes.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

struct InputChoice {
  std::optional<v1::TensorSpec> spec =
      std::nullopt;        // None: as with no preset.
  std::string doubt = {};  // What cannot be promised, to follow "input NAME".
};

// One for each input.
std::vector<InputChoice> ChooseRealisticInputs(
    const GraphFacts& facts, const Shapes& shapes,
    const Dataflow::Marks<Demand>& demands, const ShapedInputs& shaped,
    bool has_float_strategy);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_REALISTIC_INPUTS_H_
