// An ONNX model as one list of nodes, in which each follows those that it
// reads.
//
// A function's body is listed once for each call. The nodes of a subgraph come
// before their owner, which reads the subgraph's outputs after its own inputs:
// so each output of an If is a node that reads the condition and both branches.
// A Constant node is no node, but a stored value, as an initializer is.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_GRAPH_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_GRAPH_H_

#include <onnx/onnx_pb.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"
#include "client/models/onnx/operators.h"

namespace tensorwell::onnx_graph {

// Fields that are newer than the ONNX library are kept as unknown ones.
absl::StatusOr<onnx::ModelProto> ParseModel(ByteSource& source);

inline constexpr int64_t kOpenExtent = -1;

struct Node;

// An input of a node.
struct Port {
  const Node* node;
  int index;
};

struct Value {
  absl::string_view name;  // Empty for an input or an output that is omitted.
  const Node* producer = nullptr;
  std::vector<Port> readers = {};
  const onnx::ValueInfoProto* declared = nullptr;
  bool is_variable = false;  // It depends on the elements of an input.

  // What inference.h has worked out. An extent may be kOpenExtent. `numbers`
  // are the elements of a small value, with NaN for those that are not known.
  std::optional<Shape> shape = std::nullopt;
  std::vector<double> numbers = {};
  std::optional<double> only_number = std::nullopt;  // If all elements are it.
  bool is_whole = false;  // `numbers` have an integer or bool dtype.
};

struct Node {
  // For an index that the node does not have, these give an omitted value.
  const Value& In(int index) const;
  const Value& Out(int index = 0) const;

  Input InputAt(int index) const;

  // With references to the attributes of a function's call resolved. Null if
  // there is none.
  const onnx::AttributeProto* Attribute(absl::string_view name) const;
  int64_t Int(absl::string_view name, int64_t fallback) const;

  // The dtype that a Cast gives. Null for any other node.
  const DTypeInfo* CastType() const;

  // Empty outside the standard domains, so that an operator there is not taken
  // for ONNX's of the same type.
  absl::string_view type;
  const Operator* op;  // An empty row if the table has none.
  // Null for a node that only hands a value out of a function or into a loop.
  const onnx::NodeProto* proto = nullptr;
  const onnx::NodeProto* call = nullptr;  // Of that function.
  std::vector<Value*> inputs = {};
  std::vector<Value*> outputs = {};
  absl::flat_hash_map<absl::string_view, const onnx::AttributeProto*>
      attributes = {};
};

// Numbers that the file holds: an initializer, or an attribute of any node.
struct StoredTensor {
  enum Place {
    kInitializer,
    kConstantNode,
    kAttribute,
    kFunctionDefault,  // It cannot be written, since IR 8 has no such field.
    kSparseIndices,
  };

  // Replaces the elements inside the model, in the form that it has for them.
  void SetElements(std::string bytes) const;

  std::string name;  // In a function, after "DOMAIN:FUNCTION/".
  Place place;
  onnx::TensorProto* tensor = nullptr;
  bool is_copy =
      false;  // `tensor` stands for a number or a list in `attribute`.
  Value* value = nullptr;  // Nothing reads it if `place` is kAttribute.
  // What holds it, unless it is an initializer.
  onnx::AttributeProto* attribute = nullptr;
  const onnx::NodeProto* node = nullptr;
};

// The first elements of a tensor; none if it cannot be read.
std::vector<double> SampleOf(const TensorReader& reader);

// Whether a string holds something other than text.
bool IsBinary(absl::string_view bytes);

// Something that is known of some values.
template <typename T>
using Marks = absl::flat_hash_map<const Value*, T>;

template <typename T>
std::optional<T> MarkOf(const Marks<T>& marks, const Value& value) {
  const auto found = marks.find(&value);
  return found == marks.end() ? std::nullopt : std::optional(found->second);
}

// Whether the node raises its input to an even power.
bool IsSquare(const Node& node);

// Whether something travels between input `index` and the outputs.
using Passes = absl::FunctionRef<bool(const Node&, int index)>;

// Through operators that only convert, select or rearrange an input's elements.
bool PassesValues(const Node& node, int index);

// Through every input whose elements count, not just its shape or its dtype.
bool PassesElements(const Node& node, int index);

class Graph {
 public:
  // Walks the model, and infers what it can. `inputs` give shapes to those of
  // the model. External data is read beside `path`, if there is one. `model`
  // must outlive the graph.
  static absl::StatusOr<std::unique_ptr<const Graph>> Of(
      onnx::ModelProto& model, std::optional<std::string> path,
      const std::vector<TensorInfo>& inputs = {});

  // The same, but nothing is inferred beyond the stored values.
  static absl::StatusOr<std::unique_ptr<Graph>> Read(
      onnx::ModelProto& model, std::optional<std::string> path);

  // The version of ONNX's own operators.
  int64_t opset() const { return opset_; }

  const std::vector<Node*>& nodes() const { return order_; }

  // Each once, in a fixed order, also those of functions that nothing calls and
  // of the graphs for training.
  const std::vector<StoredTensor>& stored() const { return stored_; }

  // A value of the main graph, which must have one of that name.
  const Value& Find(absl::string_view name) const { return *main_.at(name); }

  // All of them.
  const absl::flat_hash_map<absl::string_view, Value*>& named() const {
    return main_;
  }

  absl::StatusOr<TensorReader> Open(const onnx::TensorProto& tensor) const;

  // The first elements of a tensor; none if it cannot be read.
  std::vector<double> Sample(const onnx::TensorProto& tensor) const;

  // These two hand each mark on to the values that come from its own, or that
  // it comes from. A value keeps the first mark that it gets.
  template <typename T>
  Marks<T> SpreadForward(Marks<T> marks, Passes passes) const {
    for (const Node* node : order_) {
      for (int i = 0; i < std::ssize(node->inputs); ++i) {
        const std::optional<T> mark = MarkOf(marks, node->In(i));
        if (!mark || node->In(i).name.empty() || !passes(*node, i)) continue;
        for (const Value* output : node->outputs) marks.emplace(output, *mark);
        break;
      }
    }
    return marks;
  }
  template <typename T>
  Marks<T> SpreadBack(Marks<T> marks, Passes passes) const {
    for (auto node = order_.rbegin(); node != order_.rend(); ++node) {
      for (const Value* output : (*node)->outputs) {
        const std::optional<T> mark = MarkOf(marks, *output);
        if (!mark) continue;
        for (int i = 0; i < std::ssize((*node)->inputs); ++i) {
          if (passes(**node, i)) marks.emplace((*node)->inputs[i], *mark);
        }
        break;
      }
    }
    return marks;
  }

  // Marks the values at the inputs that `is_wanted` picks.
  Marks<bool> ValuesAt(Passes is_wanted) const;

 private:
  class Walk;

  Graph() = default;

  std::optional<std::string> path_;
  int64_t opset_ = 1;
  std::deque<Value> values_;
  std::deque<Node> nodes_;
  std::vector<Node*> order_;
  std::vector<StoredTensor> stored_;
  absl::flat_hash_map<absl::string_view, Value*> main_;
  std::deque<onnx::TensorProto> copies_;
  std::deque<onnx::AttributeProto> function_defaults_;
};

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_GRAPH_H_
