#include "client/models/onnx/onnx_model.h"

#include <climits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/formats/onnx_tensor.h"
#include "client/formats/packing.h"
#include "client/io/errors.h"
#include "client/io/gzip.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "client/models/onnx/external_data.h"
#include "client/models/onnx/model_proto.h"
#include "client/models/onnx/realistic_weights.h"
#include "client/models/onnx/weights.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/planned_dtypes.h"

namespace tensorwell {
namespace {

class OnnxModel final : public Model {
 public:
  explicit OnnxModel(onnx::ModelProto model) : model_(std::move(model)) {}

  absl::Status Load(const std::string& path) {
    path_ = path;
    TW_ASSIGN_OR_RETURN(weights_, WeightsOf(model_));
    TW_ASSIGN_OR_RETURN(external_, ExternalData::Find(model_, path));
    return ListWeights(FindPlannedDType);
  }

  absl::Status PrepareFor(const v1::ModelPlan& plan, Notes& notes) override {
    if (plan.preset() != v1::ModelPlan::REALISTIC) return absl::OkStatus();
    TW_ASSIGN_OR_RETURN(weights_,
                        RealisticWeightsOf(model_, path_, plan, notes));
    return InContext(Quote(path_), ListWeights(FindDType));
  }

  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    return ReadOnnxTensor(*weights_[index].proto, path_);
  }

  std::optional<int64_t> StoredSize(size_t index) const override {
    const onnx::TensorProto& tensor = *weights_[index].proto;
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
      return std::nullopt;
    return tensor.ByteSizeLong();
  }

  void AddTensorsTo(v1::ModelPlan& plan) const override {
    for (const OnnxWeight& weight : weights_) {
      v1::ModelTensor& tensor = AddTensor(weight.info, plan);
      if (plan.preset() == v1::ModelPlan::REALISTIC) {
        tensor.MergeFrom(weight.advice);
      } else if (weight.role == InputRole::kSetting) {
        tensor.set_keep(true);
      }
    }
  }

  void AddNotesOn(const std::vector<v1::PlannedTensor>& plan,
                  Notes& notes) const override {
    AddNotesOnWeights(weights_, plan, notes);
  }

  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& notes) override {
    TW_RETURN_IF_ERROR(CheckOutputExtension(path, ".onnx"));
    const auto produce_packed = [&](size_t i, ByteSink& out) {
      return WritePacked(
          tensors_[i], [&](ByteSink& to) { return produce(i, to); }, out);
    };
    absl::flat_hash_map<const onnx::TensorProto*, size_t> replaced_outside;
    for (size_t i = 0; i < weights_.size(); ++i) {
      onnx::TensorProto& tensor = *weights_[i].proto;
      if (!replaced[i]) continue;
      if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
        replaced_outside[&tensor] = i;
        continue;
      }
      StringSink elements;
      TW_RETURN_IF_ERROR(produce_packed(i, elements));
      SetRawData(std::move(elements.bytes()), tensor);
    }
    if (external_.empty()) {
      return WriteFile(path, [&](ByteSink& out) { return WriteMessage(out); });
    }

    if (path == "-" || IsFolder(path)) {
      return Invalid("a model with external data needs a file's path, not ",
                     Quote(path));
    }
    TW_RETURN_IF_ERROR(CheckNotNamedCompressed(
        path, "a model with external data is not compressed"));
    const auto write = [&](const onnx::TensorProto& tensor,
                           ByteSource& old_bytes, ByteSink& out) {
      const auto index = replaced_outside.find(&tensor);
      return index == replaced_outside.end()
                 ? CopyBytes(old_bytes, out)
                 : produce_packed(index->second, out);
    };
    TW_ASSIGN_OR_RETURN(const auto folder,
                        OutputFolder::Create(FolderOf(path)));
    TW_RETURN_IF_ERROR(external_.Move(path, write, *folder, notes));
    TW_RETURN_IF_ERROR(AddFile(*folder, BaseNameOf(path), [&](ByteSink& out) {
      return WriteMessage(out);
    }));
    return folder->Commit();
  }

 private:
  // `find_filled` knows the dtypes that the plan may fill.
  absl::Status ListWeights(const DTypeInfo* (*find_filled)(int)) {
    tensors_.clear();
    for (const OnnxWeight& weight : weights_) {
      tensors_.push_back(weight.info);
      if (find_filled(weight.info.dtype) == nullptr) continue;
      // A shape that the data does not bear out must not size the output.
      TW_RETURN_IF_ERROR(InTensor(
          weight.info.name, ReadOnnxTensor(*weight.proto, path_).status()));
    }
    return absl::OkStatus();
  }

  absl::Status WriteMessage(ByteSink& out) const {
    if (model_.ByteSizeLong() > INT_MAX) {
      return Invalid(
          "the new model would pass ONNX's limit of 2 GiB; save the ",
          "input with external data first");
    }
    return out.Write(AsBytes(model_.SerializeAsString()));
  }

  onnx::ModelProto model_;
  std::string path_;
  std::vector<OnnxWeight> weights_;  // These two point into model_.
  ExternalData external_;
  std::vector<TensorInfo> tensors_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Model>> OpenOnnxModel(const std::string& path) {
  TW_ASSIGN_OR_RETURN(onnx::ModelProto proto, LoadOnnxModel(path));
  auto model = std::make_unique<OnnxModel>(std::move(proto));
  TW_RETURN_IF_ERROR(InContext(Quote(path), model->Load(path)));
  return model;
}

}  // namespace tensorwell
