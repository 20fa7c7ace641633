#include "client/models/onnx/graph.h"

#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "client/formats/onnx_tensor.h"
#include "client/models/onnx/inference.h"
#include "core/base/status.h"
#include "core/tensor/element.h"

namespace tensorwell::onnx_graph {
namespace {

// Calls can multiply a small file. The largest real graphs have a twentieth of
// this many nodes, inputs, outputs and attributes together.
constexpr int64_t kMostParts = int64_t{1} << 23;
constexpr int kMostNesting = 48;

const Value& ValueAt(const std::vector<Value*>& values, int index) {
  static const Value& omitted = *new Value;
  return index >= 0 && index < std::ssize(values) ? *values[index] : omitted;
}

// The number or the list that an attribute holds, as a tensor. Bytes that are
// no text give one of no dtype.
std::optional<onnx::TensorProto> AsTensor(const onnx::AttributeProto& list) {
  onnx::TensorProto tensor;
  if (list.has_f() || list.floats_size() > 0) {
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    *tensor.mutable_float_data() = list.floats();
    if (list.floats().empty()) tensor.add_float_data(list.f());
    if (!list.floats().empty()) tensor.add_dims(list.floats_size());
  } else if (list.has_i() || list.ints_size() > 0) {
    tensor.set_data_type(onnx::TensorProto::INT64);
    *tensor.mutable_int64_data() = list.ints();
    if (list.ints().empty()) tensor.add_int64_data(list.i());
    if (!list.ints().empty()) tensor.add_dims(list.ints_size());
  } else if (!IsBinary(list.s()) &&
             std::ranges::none_of(list.strings(), IsBinary)) {
    return std::nullopt;
  }
  return tensor;
}

// The texts or messages in a field that ONNX libraries before 1.16 may lack,
// and that is therefore read by its number.
std::vector<std::string> NewerField(
    const google::protobuf::MessageLite& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(message.SerializeAsString())) return {};
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

constexpr int kNodeOverloadField = 8;
constexpr int kFunctionDefaultsField = 11;
constexpr int kFunctionOverloadField = 13;

std::string OverloadOf(const google::protobuf::MessageLite& message,
                       int field) {
  return absl::StrJoin(NewerField(message, field), "");
}

}  // namespace

// Visits everything that a model holds, and builds its Graph.
class Graph::Walk {
 public:
  explicit Walk(Graph& graph) : graph_(graph) {}

  absl::Status Visit(onnx::ModelProto& model) {
    // A model need not import the operators that only its functions use.
    const auto import_opset = [&](const auto& importer) {
      for (const onnx::OperatorSetIdProto& set : importer.opset_import()) {
        if (set.domain().empty() || set.domain() == "ai.onnx")
          graph_.opset_ = set.version();
      }
    };
    for (onnx::FunctionProto& function : *model.mutable_functions()) {
      functions_[{function.domain(), function.name()}]
                [OverloadOf(function, kFunctionOverloadField)] = &function;
      ReadDefaults(function);
      import_opset(function);
    }
    import_opset(model);
    const Call none;
    Scope main{.call = none};
    TW_RETURN_IF_ERROR(VisitGraph(*model.mutable_graph(), main));
    for (onnx::FunctionProto& function : *model.mutable_functions()) {
      if (called_.contains(&function)) continue;
      TW_RETURN_IF_ERROR(
          VisitCall(function, {.type = {}, .op = nullptr}, {}, 0));
    }
    for (onnx::TrainingInfoProto& info : *model.mutable_training_info()) {
      Scope first{.call = none, .outer = &main};
      Scope step = first;
      if (info.has_initialization())
        TW_RETURN_IF_ERROR(VisitGraph(*info.mutable_initialization(), first));
      if (info.has_algorithm())
        TW_RETURN_IF_ERROR(VisitGraph(*info.mutable_algorithm(), step));
    }
    graph_.main_ = std::move(main.values);
    Sort();
    return absl::OkStatus();
  }

 private:
  using Attributes =
      absl::flat_hash_map<absl::string_view, onnx::AttributeProto*>;

  // One call of a function.
  struct Call {
    std::string prefix = {};  // For the names of its stored tensors.
    Attributes attributes = {};
  };

  struct Scope {
    const Call& call;
    Scope* outer = nullptr;
    int depth = 0;
    absl::flat_hash_map<absl::string_view, Value*> values = {};
  };

  Value* NewValue(absl::string_view name) {
    return &graph_.values_.emplace_back(Value{.name = name});
  }

  Value* Define(Scope& scope, absl::string_view name) {
    if (name.empty()) return NewValue(name);
    Value*& value = scope.values[name];
    if (value == nullptr) value = NewValue(name);
    return value;
  }

  // A name that nothing defines becomes a value of the outermost scope.
  Value* Resolve(Scope& scope, absl::string_view name) {
    Scope* home = &scope;
    while (!home->values.contains(name) && home->outer != nullptr)
      home = home->outer;
    return Define(*home, name);
  }

  void Add(Node node) {
    Node& added = graph_.nodes_.emplace_back(std::move(node));
    for (int i = 0; i < std::ssize(added.inputs); ++i)
      added.inputs[i]->readers.push_back({&added, i});
    for (Value* output : added.outputs) output->producer = &added;
  }

  void Link(absl::string_view type, Value* from, Value* to,
            const onnx::NodeProto* call = nullptr) {
    Add({.type = type,
         .op = FindOperator("", type),
         .call = call,
         .inputs = {from},
         .outputs = {to}});
  }

  absl::Status Charge(int64_t parts) {
    parts_ += parts;
    if (parts_ <= kMostParts) return absl::OkStatus();
    return Invalid("with its functions expanded, the model has more than ",
                   kMostParts, " nodes, inputs, outputs and attributes");
  }

  // The value of a tensor, which is listed when it is first seen.
  Value* Store(StoredTensor stored, absl::string_view name) {
    Value*& value = stored_values_[stored.tensor];
    if (value != nullptr) return value;
    stored.value = value = NewValue(name);
    const auto& dims = stored.tensor->dims();
    if (ElementCount(dims).ok()) value->shape = Shape(dims.begin(), dims.end());
    if (defaults_.contains(stored.attribute))
      stored.place = StoredTensor::kFunctionDefault;
    graph_.stored_.push_back(std::move(stored));
    return value;
  }

  Value* StoreSparse(onnx::SparseTensorProto& sparse, StoredTensor stored,
                     absl::string_view name) {
    if (!sparse.has_values()) return NewValue(name);
    stored.tensor = sparse.mutable_values();
    Value* value = Store(stored, name);
    value->shape.reset();
    if (ElementCount(sparse.dims()).ok())
      value->shape = Shape(sparse.dims().begin(), sparse.dims().end());
    if (sparse.has_indices()) {
      Store({.name = stored.name,
             .place = StoredTensor::kSparseIndices,
             .tensor = sparse.mutable_indices()},
            name);
    }
    return value;
  }

  // Stores the tensors of an attribute, and gives the value of the last.
  Value* StoreAttribute(onnx::AttributeProto& attribute, StoredTensor stored,
                        absl::string_view name) {
    auto [entry, is_new] = attribute_values_.try_emplace(&attribute);
    if (!is_new) return entry->second;
    Value*& value = entry->second;
    stored.attribute = &attribute;
    const auto store = [&](onnx::TensorProto& tensor) {
      stored.tensor = &tensor;
      value = Store(stored, name);
    };
    if (std::optional<onnx::TensorProto> copy = AsTensor(attribute)) {
      stored.is_copy = true;
      store(graph_.copies_.emplace_back(*std::move(copy)));
      stored.is_copy = false;
    }
    if (attribute.has_t()) store(*attribute.mutable_t());
    for (onnx::TensorProto& tensor : *attribute.mutable_tensors())
      store(tensor);
    if (attribute.has_sparse_tensor())
      value = StoreSparse(*attribute.mutable_sparse_tensor(), stored, name);
    for (auto& sparse : *attribute.mutable_sparse_tensors())
      value = StoreSparse(sparse, stored, name);
    return value;
  }

  void ReadDefaults(const onnx::FunctionProto& function) {
    for (const std::string& bytes :
         NewerField(function, kFunctionDefaultsField)) {
      onnx::AttributeProto& given = graph_.function_defaults_.emplace_back();
      if (!given.ParseFromString(bytes)) continue;
      defaults_.insert(&given);
      defaults_of_[&function].push_back(&given);
    }
  }

  // Null for a node that calls no function of the model.
  onnx::FunctionProto* Callee(const onnx::NodeProto& node) {
    const auto overloads =
        functions_.find(FunctionName(node.domain(), node.op_type()));
    if (overloads == functions_.end()) return nullptr;
    // Finding the overload copies the node, which each expansion meets again.
    const auto [callee, is_new] = callees_.try_emplace(&node);
    if (is_new)
      callee->second = overloads->second[OverloadOf(node, kNodeOverloadField)];
    return callee->second;
  }

  // Null for a reference to an attribute that the call does not give.
  static onnx::AttributeProto* Resolved(onnx::AttributeProto& attribute,
                                        const Call& call) {
    if (attribute.ref_attr_name().empty()) return &attribute;
    const auto found = call.attributes.find(attribute.ref_attr_name());
    return found == call.attributes.end() ? nullptr : found->second;
  }

  absl::Status VisitGraph(onnx::GraphProto& graph, Scope& scope) {
    TW_RETURN_IF_ERROR(Charge(
        1 + graph.initializer_size() + graph.sparse_initializer_size() +
        graph.input_size() + graph.value_info_size() + graph.output_size()));
    const auto initializer = [&](onnx::TensorProto& tensor) {
      return StoredTensor{.name = scope.call.prefix + tensor.name(),
                          .place = StoredTensor::kInitializer,
                          .tensor = &tensor};
    };
    for (onnx::TensorProto& tensor : *graph.mutable_initializer())
      scope.values[tensor.name()] = Store(initializer(tensor), tensor.name());
    for (auto& sparse : *graph.mutable_sparse_initializer()) {
      if (!sparse.has_values()) continue;
      onnx::TensorProto& values = *sparse.mutable_values();
      scope.values[values.name()] =
          StoreSparse(sparse, initializer(values), values.name());
    }
    for (const onnx::ValueInfoProto& input : graph.input()) {
      if (scope.values.contains(input.name())) continue;
      Value* value = scope.values[input.name()] = NewValue(input.name());
      value->is_variable = true;
    }
    TW_RETURN_IF_ERROR(VisitNodes(*graph.mutable_node(), scope));
    for (const auto* list :
         {&graph.value_info(), &graph.output(), &graph.input()}) {
      for (const onnx::ValueInfoProto& declared : *list) {
        const auto found = scope.values.find(declared.name());
        if (found != scope.values.end()) found->second->declared = &declared;
      }
    }
    return absl::OkStatus();
  }

  absl::Status VisitNodes(
      google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes,
      Scope& scope) {
    if (scope.depth > kMostNesting) {
      return Invalid("functions and subgraphs nest more than ", kMostNesting,
                     " deep, or a function calls itself");
    }
    // Runtimes accept nodes in any order, so all names are defined first.
    for (const onnx::NodeProto& node : nodes) {
      // A node takes as much memory as several values.
      TW_RETURN_IF_ERROR(Charge(4 + node.input_size() + node.output_size() +
                                node.attribute_size()));
      for (const std::string& output : node.output()) Define(scope, output);
    }
    for (onnx::NodeProto& node : nodes)
      TW_RETURN_IF_ERROR(VisitNode(node, scope));
    return absl::OkStatus();
  }

  absl::Status VisitNode(onnx::NodeProto& proto, Scope& scope) {
    static const Operator& unknown = *new Operator;
    const Operator* row = FindOperator(proto.domain(), proto.op_type());
    Node node{
        .type = {}, .op = row != nullptr ? row : &unknown, .proto = &proto};
    if (IsStandardDomain(proto.domain())) node.type = proto.op_type();
    for (const std::string& input : proto.input())
      node.inputs.push_back(Resolve(scope, input));
    for (const std::string& output : proto.output())
      node.outputs.push_back(Define(scope, output));

    onnx::FunctionProto* function = Callee(proto);
    const bool is_call = function != nullptr;
    if (is_call) {
      Attributes given;
      for (onnx::AttributeProto& attribute : *proto.mutable_attribute()) {
        if (auto* resolved = Resolved(attribute, scope.call))
          given[attribute.name()] = resolved;
      }
      TW_RETURN_IF_ERROR(
          VisitCall(*function, node, std::move(given), scope.depth));
    }
    const bool is_constant =
        node.type == "Constant" && !node.Out().name.empty();
    for (onnx::AttributeProto& written : *proto.mutable_attribute()) {
      onnx::AttributeProto* attribute = Resolved(written, scope.call);
      if (attribute == nullptr) continue;
      node.attributes[written.name()] = attribute;
      const absl::string_view output = node.Out().name;
      if (is_constant) {
        Value* value =
            StoreAttribute(*attribute,
                           {.name = absl::StrCat(scope.call.prefix, output),
                            .place = StoredTensor::kConstantNode,
                            .node = &proto},
                           output);
        if (value != nullptr) Bind(scope, output, value);
      } else if (!attribute->has_i() &&
                 (!attribute->has_f() || node.type.empty())) {
        // A lone number is a setting, unless it is a float of an operator from
        // another domain, such as a plugin's calibrated scale.
        StoreAttribute(
            *attribute,
            {.name = absl::StrCat(scope.call.prefix, output.substr(0, 256), ".",
                                  written.name()),
             .place = StoredTensor::kAttribute,
             .node = &proto},
            written.name());
      }
      if (attribute->has_g())
        TW_RETURN_IF_ERROR(VisitSubgraph(*attribute->mutable_g(), node, scope));
      for (onnx::GraphProto& graph : *attribute->mutable_graphs())
        TW_RETURN_IF_ERROR(VisitSubgraph(graph, node, scope));
    }
    if (node.type == "If") {
      AddBranches(node);
    } else if (!is_call && !is_constant) {
      Add(std::move(node));
    }
    return absl::OkStatus();
  }

  // Makes a name stand for a stored value, also where it was read already.
  void Bind(Scope& scope, absl::string_view name, Value* value) {
    Value* defined = std::exchange(scope.values[name], value);
    if (defined != value && !defined->readers.empty())
      Link("Identity", value, defined);
  }

  absl::Status VisitSubgraph(onnx::GraphProto& graph, Node& owner,
                             Scope& outer) {
    Scope scope{.call = outer.call, .outer = &outer, .depth = outer.depth + 1};
    TW_RETURN_IF_ERROR(VisitGraph(graph, scope));
    // A body takes the inputs of its node by position, but a Loop's has the
    // number of the iteration first.
    const bool is_loop = owner.type == "Loop";
    const int count = std::min(owner.proto->input_size(), graph.input_size());
    for (int i = is_loop ? 1 : 0; i < count; ++i) {
      Link(is_loop ? "Identity" : "ScanInput", owner.inputs[i],
           Resolve(scope, graph.input(i).name()));
    }
    for (const onnx::ValueInfoProto& output : graph.output())
      owner.inputs.push_back(Resolve(scope, output.name()));
    return absl::OkStatus();
  }

  void AddBranches(const Node& all) {
    const size_t count = all.outputs.size();
    if (all.inputs.size() != 1 + 2 * count) return;
    for (size_t i = 0; i < count; ++i) {
      Add({.type = all.type,
           .op = all.op,
           .proto = all.proto,
           .inputs = {all.inputs[0], all.inputs[1 + i],
                      all.inputs[1 + count + i]},
           .outputs = {all.outputs[i]}});
    }
  }

  absl::Status VisitCall(onnx::FunctionProto& function, const Node& caller,
                         Attributes given, int depth) {
    const std::vector<onnx::AttributeProto*> defaults = defaults_of_[&function];
    TW_RETURN_IF_ERROR(Charge(function.input_size() +
                              4 * function.output_size() +
                              std::ssize(defaults)));
    called_.insert(&function);
    // Each stored tensor repeats the prefix, so its length is bounded.
    Call call{absl::StrCat(function.domain().substr(0, 256), ":",
                           function.name().substr(0, 256), "/"),
              std::move(given)};
    for (onnx::AttributeProto* attribute : defaults)
      call.attributes.emplace(attribute->name(), attribute);
    Scope scope{.call = call, .depth = depth + 1};
    for (int i = 0; i < function.input_size(); ++i) {
      scope.values[function.input(i)] =
          i < std::ssize(caller.inputs) ? caller.inputs[i] : NewValue("");
    }
    TW_RETURN_IF_ERROR(VisitNodes(*function.mutable_node(), scope));
    for (int i = 0;
         i < function.output_size() && i < std::ssize(caller.outputs); ++i) {
      Link("Identity", Resolve(scope, function.output(i)), caller.outputs[i],
           caller.proto);
    }
    // Those that the body does not refer to are in the file all the same.
    for (onnx::AttributeProto* attribute : defaults) {
      StoreAttribute(*attribute,
                     {.name = call.prefix + attribute->name(),
                      .place = StoredTensor::kAttribute},
                     attribute->name());
    }
    return absl::OkStatus();
  }

  // A depth-first topological sort, which leaves sorted nodes in their order.
  void Sort() {
    absl::flat_hash_map<const Node*, Node*> unseen;
    for (Node& node : graph_.nodes_) unseen[&node] = &node;
    std::vector<std::pair<Node*, size_t>> path;  // With their next inputs.
    const auto enter = [&](const Node* node) {
      if (auto found = unseen.extract(node))
        path.emplace_back(found.mapped(), 0);
    };
    for (const Node& root : graph_.nodes_) {
      for (enter(&root); !path.empty();) {
        auto& [node, next] = path.back();
        if (next < node->inputs.size()) {
          enter(node->inputs[next++]->producer);
        } else {
          graph_.order_.push_back(node);
          path.pop_back();
        }
      }
    }
  }

  using FunctionName = std::pair<absl::string_view, absl::string_view>;

  Graph& graph_;
  int64_t parts_ = 0;
  // Then by overload.
  absl::flat_hash_map<FunctionName,
                      absl::flat_hash_map<std::string, onnx::FunctionProto*>>
      functions_;
  absl::flat_hash_map<const onnx::NodeProto*, onnx::FunctionProto*> callees_;
  absl::flat_hash_set<const onnx::FunctionProto*> called_;
  absl::flat_hash_map<const onnx::FunctionProto*,
                      std::vector<onnx::AttributeProto*>>
      defaults_of_;
  absl::flat_hash_set<const onnx::AttributeProto*> defaults_;
  absl::flat_hash_map<const onnx::TensorProto*, Value*> stored_values_;
  absl::flat_hash_map<const onnx::AttributeProto*, Value*> attribute_values_;
};

absl::StatusOr<onnx::ModelProto> ParseModel(ByteSource& source) {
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

bool IsBinary(absl::string_view bytes) {
  return std::ranges::any_of(bytes, [](char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c);
  });
}

const Value& Node::In(int index) const { return ValueAt(inputs, index); }
const Value& Node::Out(int index) const { return ValueAt(outputs, index); }

Input Node::InputAt(int index) const {
  return index < std::ssize(op->inputs) ? op->inputs[index] : Input{};
}

const onnx::AttributeProto* Node::Attribute(absl::string_view name) const {
  const auto found = attributes.find(name);
  return found == attributes.end() ? nullptr : found->second;
}

int64_t Node::Int(absl::string_view name, int64_t fallback) const {
  const onnx::AttributeProto* attribute = Attribute(name);
  return attribute != nullptr ? attribute->i() : fallback;
}

const DTypeInfo* Node::CastType() const {
  return type == "Cast" ? FindDType(static_cast<int>(Int("to", 0))) : nullptr;
}

void StoredTensor::SetElements(std::string bytes) const {
  const auto copy = [&](auto& list) {
    std::memcpy(list.mutable_data(), bytes.data(), bytes.size());
  };
  const auto number = [&](auto zero) {
    std::memcpy(&zero, bytes.data(), sizeof(zero));
    return zero;
  };
  if (!is_copy) return SetRawData(std::move(bytes), *tensor);
  if (tensor->data_type() == onnx::TensorProto::FLOAT) {
    if (tensor->dims().empty()) return attribute->set_f(number(0.0F));
    return copy(*attribute->mutable_floats());
  }
  if (tensor->dims().empty()) return attribute->set_i(number(int64_t{0}));
  copy(*attribute->mutable_ints());
}

bool IsSquare(const Node& node) {
  if (node.type == "Mul") return &node.In(0) == &node.In(1);
  const double exponent = node.In(1).only_number.value_or(1);
  return node.type == "Pow" && exponent > 0 && std::fmod(exponent, 2) == 0;
}

bool PassesValues(const Node& node, int index) {
  switch (node.op->elements) {
    case Elements::kConverted:
    case Elements::kReshaped:
    case Elements::kSelected:
      return index == 0;
    case Elements::kChosen:
      return index > 0;
    case Elements::kJoined: {
      // Of quantised tensors, only the codes.
      const int first = node.op->quantized.more_from;
      return first == 0 || (index >= first && (index - first) % 3 == 0);
    }
    default:
      return false;
  }
}

bool PassesElements(const Node& node, int index) {
  return node.op->elements != Elements::kOfShape &&
         !(node.type == "CastLike" && index == 1);
}

absl::StatusOr<std::unique_ptr<Graph>> Graph::Read(
    onnx::ModelProto& model, std::optional<std::string> path) {
  std::unique_ptr<Graph> graph(new Graph);
  graph->path_ = std::move(path);
  TW_RETURN_IF_ERROR(Walk(*graph).Visit(model));
  const Inference inference(*graph);
  for (const StoredTensor& stored : graph->stored_)
    inference.SetStored(*stored.tensor, *stored.value);
  return graph;
}

absl::StatusOr<std::unique_ptr<const Graph>> Graph::Of(
    onnx::ModelProto& model, std::optional<std::string> path,
    const std::vector<TensorInfo>& inputs) {
  TW_ASSIGN_OR_RETURN(std::unique_ptr<Graph> graph,
                      Read(model, std::move(path)));
  Inference inference(*graph);
  for (const TensorInfo& input : inputs) {
    if (input.dtype != v1::DTYPE_UNSPECIFIED)
      inference.SetInput(input.shape, *graph->main_.at(input.name));
  }
  for (Value& value : graph->values_) {
    if (value.producer == nullptr) inference.AddDeclared(value);
  }
  for (const Node* node : graph->order_) inference.Infer(*node);
  return graph;
}

std::vector<double> SampleOf(const TensorReader& reader) {
  constexpr int64_t kMostSampled = int64_t{1} << 16;
  if (!reader.type().is_real()) return {};
  std::vector<double> numbers(std::min(reader.size(), kMostSampled));
  std::vector<std::byte> bytes(numbers.size() * reader.type().size);
  if (numbers.empty() || !reader.Read(0, absl::MakeSpan(bytes)).ok()) return {};
  LoadDoubles(bytes.data(), reader.type(), absl::MakeSpan(numbers));
  return numbers;
}

absl::StatusOr<TensorReader> Graph::Open(
    const onnx::TensorProto& tensor) const {
  return ReadOnnxTensor(tensor, path_);
}

std::vector<double> Graph::Sample(const onnx::TensorProto& tensor) const {
  const absl::StatusOr<TensorReader> reader = Open(tensor);
  return reader.ok() ? SampleOf(*reader) : std::vector<double>();
}

Marks<bool> Graph::ValuesAt(Passes is_wanted) const {
  Marks<bool> values;
  for (const Node* node : order_) {
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      if (is_wanted(*node, i)) values[node->inputs[i]] = true;
    }
  }
  return values;
}

}  // namespace tensorwell::onnx_graph
