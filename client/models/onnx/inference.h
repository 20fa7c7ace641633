// What can be known of a graph's values without running it: their shapes, and
// the elements of small ones, from which exporters compute shapes.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_INFERENCE_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_INFERENCE_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "client/models/onnx/graph.h"

namespace tensorwell::onnx_graph {

// Fills in the values of a graph that is being built. Where a model is invalid,
// they stay unknown.
class Inference {
 public:
  explicit Inference(const Graph& graph) : graph_(graph) {}

  // Also gives their values to the symbols in the input's declared shape.
  void SetInput(const Shape& shape, Value& input);

  void SetStored(const onnx::TensorProto& tensor, Value& value) const;

  // Replaces what is known of a value with what a runtime had there.
  static void SetGiven(const TensorReader& tensor, Value& value);

  // Takes from the declared shape what is not known yet.
  void AddDeclared(Value& value) const;

  // The outputs of a node whose inputs are done.
  void Infer(const Node& node) const;

 private:
  const Graph& graph_;
  absl::flat_hash_map<absl::string_view, int64_t> symbols_;
};

// The number of elements, or kOpenExtent.
int64_t CountOf(const std::optional<Shape>& shape);

// The number of positions that the ids at a port may name, or kOpenExtent.
int64_t TableSize(const Port& port);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_INFERENCE_H_
