// Ties the codes, scales and zero points of an ONNX model to each other.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_QUANTIZED_WEIGHTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_QUANTIZED_WEIGHTS_H_

#include <string>
#include <vector>

#include "client/models/onnx/graph_facts.h"
#include "client/models/onnx/weight_uses.h"
#include "client/models/onnx/weights.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// Why a tensor is kept, where the user should be told more than that it is.
enum class Kept {
  kNothingToSay,
  kTable,
  kLargeSetting,
  kSubtracted,
  kUnknownCodes,
  kCalibration,
  kSharedQuantization,
  kDType,
};

// A stored tensor on its way to a plan.
struct Candidate {
  void Keep(Kept why) {
    weight.advice.set_keep(true);
    kept = why;
  }

  StoredTensor stored;
  OnnxWeight weight;
  WeightUse use;
  Kept kept = Kept::kNothingToSay;
  bool is_quantized_part = false;
};

// Settles the candidates that are codes, scales or zero points, whatever their
// advice said of keeping them. Roles and fan-ins must be known. `seed` and
// `same_stream` are read from `plan`.
void AdviseOnQuantized(const GraphFacts& facts, const v1::ModelPlan& plan,
                       std::vector<Candidate>& candidates);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_QUANTIZED_WEIGHTS_H_
