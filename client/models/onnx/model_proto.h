// Reading an ONNX model, and finding what is nested in it.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_MODEL_PROTO_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_MODEL_PROTO_H_

#include <onnx/onnx_pb.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/io/bytes.h"

namespace tensorwell {

// Fields that are newer than the ONNX library are kept as unknown ones.
absl::StatusOr<onnx::ModelProto> ParseOnnxModel(ByteSource& source);

// Errors name the file.
absl::StatusOr<onnx::ModelProto> LoadOnnxModel(const std::string& path);

// A value's name is its own only inside its function, so it is given the
// function's scope as a prefix. The scope of the main graph is empty.
std::string ScopeOf(absl::string_view domain, absl::string_view function);

struct StoredTensor {
  onnx::TensorProto* proto;
  // The scoped name under which nodes use it. Empty if it is neither an
  // initializer nor the value of a Constant node: the indices of a sparse
  // tensor, say.
  std::string value = {};
  bool is_constant_node = false;
};

// Every tensor of the model, at any depth, in a fixed order.
std::vector<StoredTensor> StoredTensorsOf(onnx::ModelProto& model);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_MODEL_PROTO_H_
