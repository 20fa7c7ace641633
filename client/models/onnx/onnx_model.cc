#include "client/models/onnx/onnx_model.h"

#include <climits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "client/formats/onnx_tensor.h"
#include "client/formats/packing.h"
#include "client/io/errors.h"
#include "client/io/gzip.h"
#include "client/io/output.h"
#include "client/models/file_names.h"
#include "client/models/onnx/external_data.h"
#include "client/models/onnx/graph.h"
#include "client/models/onnx/weights.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::onnx_graph {
namespace {

class OnnxModel final : public Model {
 public:
  static absl::StatusOr<std::unique_ptr<OnnxModel>> At(
      const std::string& path) {
    TW_ASSIGN_OR_RETURN(const SharedSource file, OpenFile(path));
    auto model = std::make_unique<OnnxModel>();
    TW_RETURN_IF_ERROR(InContext(Quote(path), model->Load(*file, path)));
    return model;
  }

  absl::Status Load(ByteSource& file, const std::string& path) {
    path_ = path;
    TW_ASSIGN_OR_RETURN(model_, ParseModel(file));
    TW_ASSIGN_OR_RETURN(graph_, Graph::Of(model_, path));
    TW_ASSIGN_OR_RETURN(external_, ExternalData::Find(*graph_, path));
    TW_ASSIGN_OR_RETURN(weights_, WeightsOf(*graph_));
    for (size_t i = 0; i < weights_.size(); ++i) {
      const TensorInfo& info = tensors_.emplace_back(weights_[i].info);
      // A shape that the data does not bear out must not size the output.
      if (info.dtype != v1::DTYPE_UNSPECIFIED)
        TW_RETURN_IF_ERROR(InTensor(info.name, Open(i).status()));
    }
    return absl::OkStatus();
  }

  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    return ReadOnnxTensor(*weights_[index].stored->tensor, path_);
  }

  std::optional<int64_t> StoredSize(size_t index) const override {
    const onnx::TensorProto& tensor = *weights_[index].stored->tensor;
    if (tensor.data_location() == onnx::TensorProto::EXTERNAL)
      return std::nullopt;
    const StoredTensor& stored = *weights_[index].stored;
    return stored.is_copy ? stored.attribute->ByteSizeLong()
                          : tensor.ByteSizeLong();
  }

  void AddTensorsTo(v1::ModelPlan& plan) const override {
    for (const Weight& weight : weights_) weight.AddTo(plan);
  }

  absl::Status Save(const std::string& path, const std::vector<bool>& replaced,
                    IndexedProducer produce, Notes& /*notes*/) override {
    TW_RETURN_IF_ERROR(CheckOutputExtension(path, ".onnx"));
    const auto produce_packed = [&](size_t i, ByteSink& out) {
      return WritePacked(
          tensors_[i], [&](ByteSink& to) { return produce(i, to); }, out);
    };
    absl::flat_hash_map<const onnx::TensorProto*, size_t> replaced_outside;
    for (size_t i = 0; i < weights_.size(); ++i) {
      const StoredTensor& stored = *weights_[i].stored;
      if (!replaced[i]) continue;
      if (stored.tensor->data_location() == onnx::TensorProto::EXTERNAL) {
        replaced_outside[stored.tensor] = i;
        continue;
      }
      StringSink elements;
      TW_RETURN_IF_ERROR(produce_packed(i, elements));
      stored.SetElements(std::move(elements.bytes()));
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
    TW_RETURN_IF_ERROR(external_.Move(path, write, *folder));
    TW_RETURN_IF_ERROR(AddFile(*folder, BaseNameOf(path), [&](ByteSink& out) {
      return WriteMessage(out);
    }));
    return folder->Commit();
  }

  void MakeEveryValueAnOutput() {
    onnx::GraphProto& main = *model_.mutable_graph();
    absl::flat_hash_set<std::string> listed = {""};
    for (const auto& output : main.output()) listed.insert(output.name());
    for (const onnx::NodeProto& node : main.node()) {
      for (const std::string& name : node.output()) {
        if (!listed.insert(name).second) continue;
        const onnx::ValueInfoProto* declared = graph_->Find(name).declared;
        onnx::ValueInfoProto& output = *main.add_output();
        if (declared != nullptr) output = *declared;
        output.set_name(name);
      }
    }
  }

 private:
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
  std::unique_ptr<const Graph> graph_;  // These three point into model_.
  std::vector<Weight> weights_;
  ExternalData external_;
  std::vector<TensorInfo> tensors_;
};

}  // namespace
}  // namespace tensorwell::onnx_graph

namespace tensorwell {

absl::StatusOr<std::unique_ptr<Model>> OpenOnnxModel(const std::string& path) {
  return onnx_graph::OnnxModel::At(path);
}

absl::Status ExposeValues(const std::string& path, const std::string& output) {
  TW_ASSIGN_OR_RETURN(const auto model, onnx_graph::OnnxModel::At(path));
  model->MakeEveryValueAnOutput();
  Notes none;
  return model->Save(
      output, std::vector<bool>(model->tensors().size()),
      [](size_t, ByteSink&) { return absl::OkStatus(); }, none);
}

}  // namespace tensorwell
