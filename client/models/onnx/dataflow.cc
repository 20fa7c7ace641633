#include "client/models/onnx/dataflow.h"

#include <algorithm>

#include "client/models/onnx/model_proto.h"
#include "client/models/onnx/operator_table.h"

namespace tensorwell {

int64_t Operation::IntAttribute(absl::string_view name,
                                int64_t fallback) const {
  if (node == nullptr) return fallback;
  for (const onnx::AttributeProto& attribute : node->attribute()) {
    if (attribute.name() == name && attribute.has_i()) return attribute.i();
  }
  return fallback;
}

const onnx::AttributeProto* Operation::Attribute(absl::string_view name) const {
  if (node == nullptr) return nullptr;
  for (const onnx::AttributeProto& attribute : node->attribute()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

std::vector<int64_t> Operation::IntsAttribute(absl::string_view name) const {
  const onnx::AttributeProto* attribute = Attribute(name);
  if (attribute == nullptr) return {};
  return {attribute->ints().begin(), attribute->ints().end()};
}

absl::string_view Operation::Input(int index) const {
  if (index < 0 || index >= std::ssize(inputs)) return "";
  return inputs[index];
}

absl::string_view Operation::Output() const {
  if (outputs.empty()) return "";
  return outputs.front();
}

Dataflow::Dataflow(const onnx::ModelProto& model, Domains domains)
    : domains_(domains) {
  Functions functions;
  for (const onnx::FunctionProto& function : model.functions()) {
    functions[ScopeOf(function.domain(), function.name())] = &function;
  }
  AddGraph(model.graph(), "", functions);
  for (const onnx::FunctionProto& function : model.functions()) {
    const std::string scope = ScopeOf(function.domain(), function.name());
    for (const auto& node : function.node()) AddNode(node, scope, functions);
  }
}

void Dataflow::AddGraph(const onnx::GraphProto& graph, const std::string& scope,
                        const Functions& functions) {
  for (const auto* list :
       {&graph.input(), &graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& value : *list) {
      declared_.emplace_back(scope + value.name(), &value);
    }
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    graph_inputs_.push_back(scope + input.name());
  }
  for (const auto& node : graph.node()) AddNode(node, scope, functions);
}

void Dataflow::AddNode(const onnx::NodeProto& node, const std::string& scope,
                       const Functions& functions) {
  Operation operation{node.op_type(), {}, {}, &node};
  if (domains_ == Domains::kRespected &&
      !IsOneOf(node.domain(), {"", "ai.onnx", kRuntimeDomain})) {
    operation.type = "";
  }
  for (const std::string& input : node.input()) {
    operation.inputs.push_back(input.empty() ? "" : scope + input);
  }
  for (const std::string& output : node.output()) {
    operation.outputs.push_back(output.empty() ? "" : scope + output);
  }
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g())
      AddSubgraph(operation, attribute.g(), scope, functions);
    for (const auto& graph : attribute.graphs())
      AddGraph(graph, scope, functions);
  }

  const auto called = functions.find(ScopeOf(node.domain(), node.op_type()));
  if (called == functions.end()) return Add(std::move(operation));
  const auto& [inner, function] = *called;
  for (int i = 0; i < std::min(node.input_size(), function->input_size());
       ++i) {
    AddIdentity(operation.inputs[i], inner + function->input(i));
  }
  for (int i = 0; i < std::min(node.output_size(), function->output_size());
       ++i) {
    AddIdentity(inner + function->output(i), operation.outputs[i]);
  }
}

void Dataflow::AddSubgraph(const Operation& owner,
                           const onnx::GraphProto& graph,
                           const std::string& scope,
                           const Functions& functions) {
  AddGraph(graph, scope, functions);
  // The body of a Loop or a Scan takes its node's inputs by position.
  for (int i = 0; i < std::min(owner.node->input_size(), graph.input_size());
       ++i) {
    AddIdentity(owner.inputs[i], scope + graph.input(i).name());
  }
  if (owner.type != "If") return;
  for (int i = 0; i < std::min(owner.node->output_size(), graph.output_size());
       ++i) {
    AddIdentity(scope + graph.output(i).name(), owner.outputs[i]);
  }
}

void Dataflow::AddIdentity(const std::string& from, const std::string& to) {
  Add({"Identity", {from}, {to}});
}

void Dataflow::Add(Operation operation) {
  const auto index = [&](const std::vector<std::string>& values,
                         Marks<std::vector<Port>>& ports) {
    for (int i = 0; i < std::ssize(values); ++i) {
      if (!values[i].empty())
        ports[values[i]].push_back({operations_.size(), i});
    }
  };
  index(operation.inputs, consumers_);
  index(operation.outputs, producers_);
  operations_.push_back(std::move(operation));
}

absl::Span<const Dataflow::Port> Dataflow::ConsumersOf(
    absl::string_view value) const {
  const auto found = consumers_.find(value);
  if (found == consumers_.end()) return {};
  return found->second;
}

const Operation* Dataflow::ProducerOf(absl::string_view value) const {
  const auto found = producers_.find(value);
  if (found == producers_.end()) return nullptr;
  return &operations_[found->second.front().operation];
}

void Dataflow::Sweep(bool forward, Step step) const {
  constexpr int kMostRounds = 8;
  const size_t count = operations_.size();
  bool changed = true;
  for (int round = 0; changed && round < kMostRounds; ++round) {
    changed = false;
    for (size_t i = 0; i < count; ++i) {
      changed |= step(operations_[forward ? i : count - 1 - i]);
    }
  }
}

Dataflow::Marks<size_t> Dataflow::Reach(
    const std::vector<absl::string_view>& starts, bool forward,
    Passes passes) const {
  const Marks<std::vector<Port>>& ports = forward ? consumers_ : producers_;
  Marks<size_t> reached;
  std::vector<bool> crossed(operations_.size());
  for (size_t start = 0; start < starts.size(); ++start) {
    std::vector<absl::string_view> pending = {starts[start]};
    while (!pending.empty()) {
      const absl::string_view value = pending.back();
      pending.pop_back();
      if (value.empty() || !reached.try_emplace(value, start).second) continue;
      const auto found = ports.find(value);
      if (found == ports.end()) continue;
      for (const Port& port : found->second) {
        const Operation& operation = operations_[port.operation];
        if (crossed[port.operation]) continue;
        if (forward && !passes(operation, port.index)) continue;
        crossed[port.operation] = true;
        const auto& next = forward ? operation.outputs : operation.inputs;
        for (int i = 0; i < std::ssize(next); ++i) {
          if (forward || passes(operation, i)) pending.push_back(next[i]);
        }
      }
    }
  }
  return reached;
}

bool PassesLayout(const Operation& operation, int index) {
  return index == 0 && KeepsLayout(operation.type);
}

bool PassesValues(const Operation& operation, int index) {
  return ForwardsValues(operation.type, index);
}

bool PassesElements(const Operation& operation, int index) {
  return !ReadsShapeOnly(operation.type) &&
         !(operation.type == "CastLike" && index == 1);
}

}  // namespace tensorwell
