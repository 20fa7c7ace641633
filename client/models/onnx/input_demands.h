// What the operators of a model ask of the values that reach them.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INPUT_DEMANDS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INPUT_DEMANDS_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <vector>

#include "client/formats/tensor.h"
#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/graph_facts.h"
#include "client/models/onnx/input_shapes.h"
#include "client/models/onnx/operator_table.h"
#include "core/tensor/shape.h"

namespace tensorwell {

using Shapes = Dataflow::Marks<Shape>;

// The shapes that follow from the model without shape inference.
Shapes KnownShapes(onnx::ModelProto& model, const Dataflow& flow,
                   const std::vector<TensorInfo>& inputs,
                   const InputExtents& extents);

// What an operator asks of a value.
struct Demand {
  InputRole role;
  absl::string_view op_type;
  int64_t table_size = kOpenExtent;  // For ids, and the steps for lengths.
};

// The strictest demand on each value, by the roles that `use_of` gives inputs.
Dataflow::Marks<Demand> DemandsOf(
    const Dataflow& flow, const Shapes& shapes,
    absl::FunctionRef<InputUse(const Operation&, int index)> use_of);

// The ids from `low` to before `high`.
struct IdRange {
  int64_t low;
  int64_t high;
};

// The ids that stay inside every table of known size that they reach, also
// after constants have been added to them or have multiplied them.
Dataflow::Marks<IdRange> IdRangesOf(const GraphFacts& facts,
                                    const Shapes& shapes);

// For the values that serve as masks, whether it is 1, or else 0, that hides
// nothing.
Dataflow::Marks<bool> OpenMasksOf(const GraphFacts& facts);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INPUT_DEMANDS_H_
