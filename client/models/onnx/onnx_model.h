#ifndef TENSORWELL_CLIENT_MODELS_ONNX_ONNX_MODEL_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_ONNX_MODEL_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "client/models/model.h"

namespace tensorwell {

// Its tensors are those of WeightsOf. The file is held in
// memory; external data is streamed.
absl::StatusOr<std::unique_ptr<Model>> OpenOnnxModel(const std::string& path);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_ONNX_MODEL_H_
