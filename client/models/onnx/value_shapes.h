// The shapes of values that are rearranged on their way to an operator.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_VALUE_SHAPES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_VALUE_SHAPES_H_

#include <optional>

#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/graph_facts.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// The shape of the output of an operator that selects or rearranges the
// elements of an input of this shape. Either may have open extents. Nothing if
// even the rank is unknown.
std::optional<Shape> ShapeAfter(const GraphFacts& facts,
                                const Operation& operation, Shape shape);

// Adds to `shapes` those that follow through such operators.
void InferShapes(const GraphFacts& facts, Dataflow::Marks<Shape>& shapes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_VALUE_SHAPES_H_
