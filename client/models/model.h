// A model on disk, whose tensors can be replaced.
#ifndef TENSORWELL_CLIENT_MODELS_MODEL_H_
#define TENSORWELL_CLIENT_MODELS_MODEL_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/formats/collection.h"
#include "client/models/manifest.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// Things that a user should be told, one line each.
using Notes = std::vector<std::string>;

class Model : public Collection {
 public:
  // Adds tensors() to a plan whose strategies and preset are already set.
  virtual void AddTensorsTo(v1::ModelPlan& plan) const;

  // Adds what the files say of the model as a whole, for the realistic preset.
  virtual absl::Status AddArchitecturesTo(v1::ModelPlan& /*plan*/,
                                          Notes& /*notes*/) const {
    return absl::OkStatus();
  }

  // Records in a manifest of tensors() how the files are laid out.
  virtual void AddLayoutTo(Manifest& /*manifest*/) const {}

  // Writes the model again in its own format, with new elements for each tensor
  // `i` that has `replaced[i]`. `path` may be that of the model. Call it once.
  virtual absl::Status Save(const std::string& path,
                            const std::vector<bool>& replaced,
                            IndexedProducer produce, Notes& notes) = 0;
};

// Opens a safetensors, GGUF, .npz or ONNX file, a folder of shards, or their
// index. With `header_only`, safetensors and GGUF files may lack their data,
// the former may be just the JSON of their header, and all tensors must be
// replaced. Errors name the file.
absl::StatusOr<std::unique_ptr<Model>> OpenModel(const std::string& path,
                                                 bool header_only = false);

v1::ModelTensor& AddTensor(const TensorInfo& info, v1::ModelPlan& plan);

// Refuses a name that is not UTF-8, which no request can carry.
absl::Status CheckTensorNames(const v1::ModelPlan& plan);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_MODEL_H_
