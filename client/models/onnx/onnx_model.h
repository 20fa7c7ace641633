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

// Writes a copy of the model in which each value of the main graph is an
// output. The model's own outputs stay the first.
absl::Status ExposeValues(const std::string& path, const std::string& output);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_ONNX_MODEL_H_
