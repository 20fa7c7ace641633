#include "client/models/model.h"

#include "client/json/strict_json.h"
#include "client/models/checkpoint.h"
#include "client/models/file_names.h"
#include "client/models/onnx/onnx_model.h"
#include "client/models/pickles.h"
#include "client/models/pipeline.h"
#include "client/models/shard_index.h"
#include "client/models/sharded_checkpoint.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

void Model::AddTensorsTo(v1::ModelPlan& plan) const {
  for (const TensorInfo& info : tensors()) AddTensor(info, plan);
}

v1::ModelTensor& AddTensor(const TensorInfo& info, v1::ModelPlan& plan) {
  v1::ModelTensor& tensor = *plan.add_tensors();
  tensor.set_name(info.name);
  tensor.set_dtype(info.dtype);
  tensor.mutable_shape()->Add(info.shape.begin(), info.shape.end());
  return tensor;
}

absl::StatusOr<std::unique_ptr<Model>> OpenModel(const std::string& path,
                                                 bool header_only) {
  if (IsPipeline(path, header_only)) return OpenPipeline(path, header_only);
  if (IsFolder(path) || IsShardIndex(path)) {
    return OpenShardedCheckpoint(path, header_only);
  }
  const std::optional<Format> format = FormatOfPath(path);
  const Codec* archive =
      format && CodecOf(*format).is_archive() ? &CodecOf(*format) : nullptr;
  if (header_only) {
    // Under any other name, it is the header of a shard.
    const Codec& codec = archive != nullptr ? *archive : CodecOf(kShardFormat);
    if (IsOnnxModel(path) || codec.read_header == nullptr) {
      return Invalid(Quote(path), ": --header-only is for safetensors");
    }
    return OpenCheckpoint(path, codec, true);
  }
  if (IsOnnxModel(path)) return OpenOnnxModel(path);
  if (archive != nullptr) return OpenCheckpoint(path, *archive, false);
  // Reports a missing path as such.
  TW_RETURN_IF_ERROR(OpenFile(path).status());
  if (IsPickle(path)) return RefusePickle(path);
  return Invalid(Quote(path),
                 " is not a .safetensors, .npz or .onnx file, or a folder of "
                 "shards; for the JSON of a header, add --header-only");
}

absl::Status CheckTensorNames(const v1::ModelPlan& plan) {
  for (const v1::ModelTensor& tensor : plan.tensors()) {
    TW_RETURN_IF_ERROR(CheckUtf8("the tensor name", tensor.name()));
  }
  return absl::OkStatus();
}

}  // namespace tensorwell
