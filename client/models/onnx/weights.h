// Which tensors of an ONNX model may be learned, and what each is for.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/models/onnx/graph.h"
#include "client/models/onnx/weight_uses.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell::onnx_graph {

struct Weight {
  // Adds it to a plan whose seed, strategies and preset are already set.
  void AddTo(v1::ModelPlan& plan) const;

  // For a scale of one number that was calibrated or trained: the next power of
  // two, with which the codes still cover the old range.
  std::optional<double> RoundedScale() const;

  const StoredTensor* stored;
  TensorInfo info;
  int64_t count;  // Of its elements.
  WeightUse use = {};
  v1::ModelTensor advice = {};  // Its use and its fallback, for the preset.
  // What all its elements are. Never set for a matrix.
  std::optional<double> only_number = {};
  // It may be a constant or trained, so every plan keeps only its size.
  bool is_rounded = false;
  bool feeds_setting = false;  // It is too large to be taken for one itself.
  bool is_quantized_part = false;
};

// All initializers, and what else is stored and is no mere setting. A name that
// an earlier tensor has, in another subgraph, gets "#2", "#3" and so on.
absl::StatusOr<std::vector<Weight>> WeightsOf(const Graph& graph);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_
