// Follows a stored tensor to the operator that says what it is for.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_WEIGHT_USES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_WEIGHT_USES_H_

#include <cstdint>

#include "client/models/onnx/graph.h"

namespace tensorwell::onnx_graph {

struct WeightUse {
  // Whether an operator takes it for a weight or a bias of its own.
  bool IsParameter() const { return IsLearned(role) && !in_arithmetic; }

  Role role = Role::kData;  // One that is learned, kRotaryTable, or else kData.
  // Whether it is a mere term or factor, as many things besides weights are.
  bool in_arithmetic = false;
  const Node* node = nullptr;  // The node that gave the role.

  // For a kMatrix: the terms in the sum of each output, or 0 if not known.
  int64_t fan_in = 0;
  bool is_looked_up = false;  // It is a table of embeddings too.
};

// Looks at a bounded number of nodes.
WeightUse TraceUse(const Value& value);

// The values that are about to be added to a residual stream, as f(x) is in
// x + f(x), each with the node that adds it.
Marks<const Node*> ResidualBranches(const Graph& graph);

// The bits of a code, for an operator that packs several into a byte.
int PackedBits(const Node& node);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_WEIGHT_USES_H_
