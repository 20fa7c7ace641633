// Which tensors of an ONNX model are weights, and what each is for.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/models/onnx/operator_table.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// Makes the names of weights distinct. One that an earlier weight has, in
// another subgraph, gets "#2", "#3" and so on.
class WeightNames {
 public:
  std::string For(std::string value);

 private:
  absl::flat_hash_map<std::string, int> uses_;
};

struct OnnxWeight {
  onnx::TensorProto* proto;
  TensorInfo info;
  // kSetting if the model may stop running once it changes; else a parameter's
  // role, or kData.
  InputRole role;
  // For the realistic preset, in place of `role`: its use, and its fallback.
  v1::ModelTensor advice = {};
  // Why that fallback may be wrong, if it may.
  std::string caveat = {};
};

// The initializers of all graphs, and the Constant nodes that serve as weights.
absl::StatusOr<std::vector<OnnxWeight>> WeightsOf(onnx::ModelProto& model);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_
