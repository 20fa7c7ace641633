// Ties the codes, scales and zero points of an ONNX model to each other.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_QUANTIZED_WEIGHTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_QUANTIZED_WEIGHTS_H_

#include <vector>

#include "client/models/onnx/graph.h"
#include "client/models/onnx/weights.h"

namespace tensorwell::onnx_graph {

// Settles the weights that are codes, scales or zero points, whatever their
// advice said of keeping them. Roles and fan-ins must be known.
void AdviseOnQuantized(const Graph& graph, std::vector<Weight>& weights);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_QUANTIZED_WEIGHTS_H_
