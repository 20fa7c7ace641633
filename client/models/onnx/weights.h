// Which tensors of an ONNX model are weights, and what each is for.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_

#include <onnx/onnx_pb.h>

#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/models/onnx/operator_table.h"

namespace tensorwell {

struct OnnxWeight {
  onnx::TensorProto* proto;
  // A name that an earlier weight has, in another subgraph, ends in "#2", "#3".
  TensorInfo info;
  // kSetting if the model may stop running once it changes; else a parameter's
  // role, or kData.
  InputRole role;
};

// The initializers of all graphs, and the Constant nodes that serve as weights.
absl::StatusOr<std::vector<OnnxWeight>> WeightsOf(onnx::ModelProto& model);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_WEIGHTS_H_
