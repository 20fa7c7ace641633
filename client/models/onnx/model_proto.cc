#include "client/models/onnx/model_proto.h"

#include <climits>
#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// Recursion is as deep as the messages are, which the parser limits.
class TensorFinder {
 public:
  std::vector<StoredTensor> Find(onnx::ModelProto& model) && {
    VisitGraph(*model.mutable_graph(), "");
    for (onnx::FunctionProto& function : *model.mutable_functions()) {
      const std::string scope = ScopeOf(function.domain(), function.name());
      for (auto& node : *function.mutable_node()) VisitNode(node, scope);
    }
    for (onnx::TrainingInfoProto& info : *model.mutable_training_info()) {
      if (info.has_initialization()) {
        VisitGraph(*info.mutable_initialization(), "");
      }
      if (info.has_algorithm()) VisitGraph(*info.mutable_algorithm(), "");
    }
    return std::move(found_);
  }

 private:
  void VisitGraph(onnx::GraphProto& graph, const std::string& scope) {
    for (onnx::TensorProto& tensor : *graph.mutable_initializer()) {
      found_.push_back({&tensor, scope + tensor.name()});
    }
    for (auto& sparse : *graph.mutable_sparse_initializer()) {
      VisitSparse(sparse, scope + sparse.values().name());
    }
    for (auto& node : *graph.mutable_node()) VisitNode(node, scope);
  }

  void VisitSparse(onnx::SparseTensorProto& sparse, const std::string& value) {
    if (sparse.has_values()) found_.push_back({sparse.mutable_values(), value});
    if (sparse.has_indices()) found_.push_back({sparse.mutable_indices()});
  }

  void VisitNode(onnx::NodeProto& node, const std::string& scope) {
    const bool constant =
        node.op_type() == "Constant" && node.output_size() == 1;
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) {
        found_.push_back({attribute.mutable_t(),
                          constant ? scope + node.output(0) : "", constant});
      }
      for (auto& tensor : *attribute.mutable_tensors()) {
        found_.push_back({&tensor});
      }
      if (attribute.has_sparse_tensor()) {
        VisitSparse(*attribute.mutable_sparse_tensor(), "");
      }
      for (auto& sparse : *attribute.mutable_sparse_tensors()) {
        VisitSparse(sparse, "");
      }
      if (attribute.has_g()) VisitGraph(*attribute.mutable_g(), scope);
      for (auto& graph : *attribute.mutable_graphs()) VisitGraph(graph, scope);
    }
  }

  std::vector<StoredTensor> found_;
};

}  // namespace

absl::StatusOr<onnx::ModelProto> ParseOnnxModel(ByteSource& source) {
  if (source.size() > INT_MAX) {
    return Invalid("an ONNX file holds at most 2 GiB; larger weights must be ",
                   "saved as external data");
  }
  TW_ASSIGN_OR_RETURN(const std::string bytes,
                      source.ReadString(0, source.size()));
  onnx::ModelProto model;
  if (!model.ParseFromString(bytes) || !model.has_graph()) {
    return Invalid("not an ONNX model, or one that was cut short");
  }
  return model;
}

absl::StatusOr<onnx::ModelProto> LoadOnnxModel(const std::string& path) {
  TW_ASSIGN_OR_RETURN(const SharedSource file, OpenFile(path));
  absl::StatusOr<onnx::ModelProto> model = ParseOnnxModel(*file);
  TW_RETURN_IF_ERROR(InContext(Quote(path), model.status()));
  return model;
}

std::string ScopeOf(absl::string_view domain, absl::string_view function) {
  // Each value of the function repeats it, so its length is bounded.
  return absl::StrCat(domain.substr(0, 256), ":", function.substr(0, 256), "/");
}

std::vector<StoredTensor> StoredTensorsOf(onnx::ModelProto& model) {
  return TensorFinder().Find(model);
}

}  // namespace tensorwell
