#include "client/models/onnx/weight_uses.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace tensorwell::onnx_graph {
namespace {

// The product of the extents, or 0 if one is open. A double cannot overflow.
double ProductOfExtents(ShapeView extents) {
  double product = 1;
  for (const int64_t extent : extents) {
    product *= static_cast<double>(std::max<int64_t>(extent, 0));
  }
  return product;
}

// The product of the extents whose letters the output of an Einsum lacks.
double SummedByEquation(const Node& node, int index, ShapeView shape) {
  constexpr size_t kLongestEquation = 1024;
  const onnx::AttributeProto* attribute = node.Attribute("equation");
  if (attribute == nullptr || attribute->s().size() > kLongestEquation)
    return 0;
  const std::string equation = absl::StrReplaceAll(attribute->s(), {{" ", ""}});
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (index >= std::ssize(terms)) return 0;
  const std::string& term = terms[index];
  const size_t dots = term.find("...");
  Shape summed;
  for (size_t i = 0; i < term.size(); ++i) {
    if (term[i] == '.') continue;
    // With no "->", the output has the letters that appear once.
    const bool in_output =
        sides.size() > 1
            ? absl::StrContains(sides[1], term[i])
            : std::count(equation.begin(), equation.end(), term[i]) == 1;
    const size_t axis = i < dots ? i : shape.size() - (term.size() - i);
    if (axis >= shape.size()) return 0;
    if (!in_output) summed.push_back(shape[axis]);
  }
  return ProductOfExtents(summed);
}

double SummedTerms(const Node& node, int index, ShapeView shape) {
  const Summed summed = node.op->summed;
  const auto attribute = [&](absl::string_view name, int64_t fallback) {
    return static_cast<double>(node.Int(name, fallback));
  };
  if (summed == Summed::kAttributeK) return attribute("K", 0);
  if (shape.empty()) return 0;
  const double last = ProductOfExtents({shape.back()});
  const double next_to_last =
      shape.size() < 2 ? last : ProductOfExtents({shape[shape.size() - 2]});
  switch (summed) {
    case Summed::kLast:
      return last;
    case Summed::kNextToLast:
      return next_to_last;
    case Summed::kProduct:
      if (index == 0) return attribute("transA", 0) != 0 ? next_to_last : last;
      return attribute("transB", 0) != 0 ? last : next_to_last;
    case Summed::kTransposedConvolution: {
      // [in, out / groups, kernel...]; with a stride of 2, every other tap of
      // the kernel falls on a given output.
      const double channels =
          ProductOfExtents({shape[0]}) / std::max(1.0, attribute("group", 1));
      const double taps =
          ProductOfExtents(shape.subspan(std::min<size_t>(2, shape.size())));
      const onnx::AttributeProto* strides = node.Attribute("strides");
      const double stride = strides ? ProductOfExtents(strides->ints()) : 1;
      return channels *
             std::min(taps, std::max(1.0, taps / std::max(1.0, stride)));
    }
    case Summed::kEquation:
      return SummedByEquation(node, index, shape);
    case Summed::kPackedLast:
      return last * 8 / PackedBits(node);
    default:
      return ProductOfExtents(shape.subspan(1));
  }
}

// 0 if it depends on an open extent.
int64_t FanInOf(const Port& port, const Value& matrix) {
  const double terms =
      SummedTerms(*port.node, port.index, matrix.shape.value_or(Shape()));
  return terms >= 1 && terms < 0x1p53 ? static_cast<int64_t>(terms) : 0;
}

// A stored tensor, some way along its path.
struct Trail {
  const Value* value;
  bool looked_up = false;  // It has been the table of a Gather.
  bool joined = false;     // It has been concatenated with activations.
};

// The role of a term or a factor; kData for any other input.
Role ArithmeticRole(const Node& node) {
  if (node.op->elements == Elements::kScaled) return Role::kScale;
  return node.op->elements == Elements::kSummed ? Role::kShift : Role::kData;
}

// Of two uses of one tensor, the higher decides: a table that is also the
// output layer is a matrix.
int Authority(const WeightUse& use) {
  if (use.role == Role::kData) return 0;
  if (use.in_arithmetic) return 1;
  return use.role == Role::kEmbedding ? 2 : 3;
}

WeightUse UseAt(const Port& port, const Trail& trail, const Value& stored) {
  const Role role = port.node->InputAt(port.index).role;
  if (role == Role::kMatrix) {
    // Rows that were looked up are the left operand of the next layer.
    if (trail.joined || (trail.looked_up && port.index == 0)) return {};
    const int64_t fan_in = FanInOf(port, *trail.value);
    return {.role = role,
            .node = port.node,
            .fan_in = fan_in > 0 ? fan_in : FanInOf(port, stored)};
  }
  if (trail.looked_up) return {};
  if (IsLearned(role) || role == Role::kRotaryTable)
    return {.role = role, .node = port.node};
  const Role arithmetic = ArithmeticRole(*port.node);
  if (arithmetic == Role::kData) return {};
  return {.role = arithmetic, .in_arithmetic = true, .node = port.node};
}

// Where the tensor goes on, if it does.
std::optional<Trail> TrailAfter(const Port& port, Trail trail) {
  const Node& node = *port.node;
  const std::optional<Shape>& shape = trail.value->shape;
  trail.value = &node.Out();
  if (PassesValues(node, port.index)) {
    trail.looked_up |= node.InputAt(port.index).role == Role::kEmbedding;
    trail.joined |= node.op->elements != Elements::kConverted &&
                    node.type != "If" && !trail.looked_up &&
                    node.Out().is_variable;
    return trail;
  }
  // A matrix is still one once constants have scaled or shifted it.
  const auto is_long = [](int64_t extent) { return extent != 1; };
  if (ArithmeticRole(node) != Role::kData && !node.Out().is_variable && shape &&
      std::ranges::count_if(*shape, is_long) > 1) {
    return trail;
  }
  return std::nullopt;
}

bool HasSeveralReaders(const Value& value) {
  int readers = 0;
  for (const Port& port : value.readers) {
    if (PassesElements(*port.node, port.index) && ++readers > 1) return true;
  }
  return false;
}

// The index of the second operand of a sum or a product.
int SecondOperand(const Node& node) {
  const auto& tensors = node.op->quantized.tensors;
  return tensors.size() > 1 ? tensors[1].codes : 1;
}

}  // namespace

int PackedBits(const Node& node) {
  const int64_t bits = node.Int("bits", node.Int("expert_weight_bits", 4));
  return static_cast<int>(std::clamp<int64_t>(bits, 1, 64));
}

WeightUse TraceUse(const Value& value) {
  constexpr int kMostNodes = 512;
  WeightUse best;
  std::vector<Trail> pending = {{&value}};
  absl::flat_hash_set<const Value*> seen = {&value};
  int visited = 0;
  while (!pending.empty()) {
    const Trail trail = pending.back();
    pending.pop_back();
    for (const Port& port : trail.value->readers) {
      if (++visited > kMostNodes) return best;
      const WeightUse use = UseAt(port, trail, value);
      const bool is_looked_up =
          best.is_looked_up || use.role == Role::kEmbedding;
      if (Authority(use) > Authority(best)) best = use;
      best.is_looked_up = is_looked_up;
      const std::optional<Trail> next = TrailAfter(port, trail);
      if (next && seen.insert(next->value).second) pending.push_back(*next);
    }
  }
  return best;
}

Marks<const Node*> ResidualBranches(const Graph& graph) {
  Marks<const Node*> branches;
  for (const Node* node : graph.nodes()) {
    const bool fused = node->op->adds_residual;
    if (!fused &&
        (ArithmeticRole(*node) != Role::kShift || node->type == "Sub"))
      continue;
    const Value* a = &node->In(0);
    const Value* b = &node->In(SecondOperand(*node));
    if (!a->is_variable || !b->is_variable) continue;
    // The stream also feeds the branch, and the branch feeds nothing else.
    for (const auto& [branch, stream] : {std::pair(a, b), std::pair(b, a)}) {
      if (!HasSeveralReaders(*branch) && (fused || HasSeveralReaders(*stream)))
        branches.emplace(branch, node);
    }
  }
  return graph.SpreadBack(std::move(branches), [](const Node& node, int index) {
    if (PassesValues(node, index)) return index == 0;
    if (ArithmeticRole(node) == Role::kData) return false;
    // A bias, a layer's scale, or the scale that follows an integer product.
    const Node* producer = node.In(index).producer;
    return !node.In(SecondOperand(node) - index).is_variable ||
           (node.type == "Mul" && producer != nullptr &&
            producer->type == "Cast");
  });
}

}  // namespace tensorwell::onnx_graph
