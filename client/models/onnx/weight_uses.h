// Follows a stored tensor to the operator that says what it is for.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_WEIGHT_USES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_WEIGHT_USES_H_

#include <cstdint>

#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/graph_facts.h"
#include "client/models/onnx/operator_table.h"
#include "core/tensor/shape.h"

namespace tensorwell {

struct WeightUse {
  // kWeight, kEmbedding, kScale, kShift, kRotaryTable, or kData if unknown.
  InputRole role = InputRole::kData;
  // Whether it is a mere term or factor, as many things besides weights are.
  bool in_arithmetic = false;
  // The operator that gave the role; with no role, the first that reads it.
  const Operation* operation = nullptr;

  // For a kWeight. The fan-in is 0 if unknown, and a guess if the shape in
  // which the operator gets the weight is unknown.
  int64_t fan_in = 0;
  bool fan_in_is_guess = false;
  bool is_looked_up = false;  // It is a table of embeddings too.
};

// Looks at a bounded number of operators.
WeightUse TraceUse(const GraphFacts& facts, absl::string_view value,
                   const Shape& shape);

// The values that are about to be added to a residual stream, as f(x) is in
// x + f(x), each with the operation that adds it.
Dataflow::Marks<const Operation*> ResidualBranches(const GraphFacts& facts);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_WEIGHT_USES_H_
