#include "client/models/onnx/weight_uses.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "client/models/onnx/signatures.h"
#include "client/models/onnx/value_shapes.h"

namespace tensorwell {
namespace {

// A stored tensor, some way along its path.
struct Trail {
  absl::string_view value;
  std::optional<Shape> shape;
  bool looked_up = false;  // It has been the table of a Gather.
  bool joined = false;     // It has been concatenated with activations.
};

// The role of a term or a factor; kData for any other input.
InputRole ArithmeticRole(const Operation& operation) {
  if (IsOneOf(operation.type, {"Mul", "Div", "QLinearMul"}))
    return InputRole::kScale;
  if (IsOneOf(operation.type, {"Add", "Sub", "Sum", "QLinearAdd"}))
    return InputRole::kShift;
  return InputRole::kData;
}

// Of two uses of one tensor, the higher decides: a table that is also the
// output layer is a matrix.
int Authority(const WeightUse& use) {
  if (use.operation == nullptr) return 0;
  if (use.role == InputRole::kData) return 1;
  if (use.in_arithmetic) return 2;
  if (use.role == InputRole::kEmbedding) return 3;
  return 4;
}

WeightUse UseAt(const Operation& operation, int index, const Trail& trail,
                const Shape& stored_shape) {
  const InputRole role = SignatureUse(operation, index).role;
  if (role == InputRole::kWeight || role == InputRole::kTransposedWeight) {
    // Rows that were looked up are the left operand of the next layer.
    if (trail.joined || (trail.looked_up && index == 0)) return {};
    std::optional<int64_t> fan_in;
    if (trail.shape) fan_in = FanInOf(operation, index, *trail.shape);
    const bool guess = !fan_in;
    if (guess) fan_in = FanInOf(operation, index, stored_shape);
    return {InputRole::kWeight, false, &operation, fan_in.value_or(0), guess};
  }
  if (trail.looked_up) return {};
  if (role == InputRole::kEmbedding || role == InputRole::kScale ||
      role == InputRole::kShift || role == InputRole::kRotaryTable) {
    return {role, false, &operation};
  }
  if (PassesValues(operation, index) || !PassesElements(operation, index))
    return {};
  const InputRole arithmetic = ArithmeticRole(operation);
  return {arithmetic, arithmetic != InputRole::kData, &operation};
}

// Where the tensor goes on, if it does.
std::optional<Trail> TrailAfter(const GraphFacts& facts,
                                const Operation& operation, int index,
                                Trail trail) {
  trail.value = operation.Output();
  if (PassesValues(operation, index) || operation.type == "QLinearConcat") {
    trail.looked_up |= operation.type == "Gather";
    trail.joined |= operation.type != "Gather" &&
                    !KeepsLayout(operation.type) && !trail.looked_up &&
                    facts.IsVariable(trail.value);
    if (trail.shape)
      trail.shape = ShapeAfter(facts, operation, *std::move(trail.shape));
    return trail;
  }
  // A matrix is still one once constants have scaled or shifted it.
  const auto is_long = [](int64_t extent) { return extent != 1; };
  if (ArithmeticRole(operation) != InputRole::kData &&
      !facts.IsVariable(trail.value) && trail.shape &&
      std::count_if(trail.shape->begin(), trail.shape->end(), is_long) > 1) {
    return trail;
  }
  return std::nullopt;
}

bool HasSeveralReaders(const Dataflow& flow, absl::string_view value) {
  int readers = 0;
  for (const Dataflow::Port& port : flow.ConsumersOf(value)) {
    readers +=
        PassesElements(flow.operations()[port.operation], port.index) ? 1 : 0;
    if (readers > 1) return true;
  }
  return false;
}

}  // namespace

WeightUse TraceUse(const GraphFacts& facts, absl::string_view value,
                   const Shape& shape) {
  constexpr int kMostOperators = 512;
  const Dataflow& flow = facts.flow();
  WeightUse best;
  std::vector<Trail> pending = {{value, shape}};
  absl::flat_hash_set<absl::string_view> seen = {value};
  int visited = 0;
  while (!pending.empty()) {
    const Trail trail = std::move(pending.back());
    pending.pop_back();
    for (const auto& [at, index] : flow.ConsumersOf(trail.value)) {
      if (++visited > kMostOperators) return best;
      const Operation& operation = flow.operations()[at];
      const WeightUse use = UseAt(operation, index, trail, shape);
      const bool is_looked_up =
          best.is_looked_up || use.role == InputRole::kEmbedding;
      if (Authority(use) > Authority(best)) best = use;
      best.is_looked_up = is_looked_up;
      std::optional<Trail> next = TrailAfter(facts, operation, index, trail);
      if (next && seen.insert(next->value).second)
        pending.push_back(*std::move(next));
    }
  }
  return best;
}

Dataflow::Marks<const Operation*> ResidualBranches(const GraphFacts& facts) {
  const Dataflow& flow = facts.flow();
  Dataflow::Seeds<const Operation*> branches;
  for (const Operation& operation : flow.operations()) {
    const bool fused = absl::StartsWith(operation.type, "Skip");
    if (!fused && !IsOneOf(operation.type, {"Add", "QLinearAdd"})) continue;
    const absl::string_view a = operation.Input(0);
    const absl::string_view b =
        operation.Input(operation.type == "QLinearAdd" ? 3 : 1);
    if (!facts.IsVariable(a) || !facts.IsVariable(b)) continue;
    // The stream also feeds the branch, and the branch feeds nothing else.
    for (const auto& [branch, stream] : {std::pair(a, b), std::pair(b, a)}) {
      if (!HasSeveralReaders(flow, branch) &&
          (fused || HasSeveralReaders(flow, stream))) {
        branches.emplace_back(branch, &operation);
      }
    }
  }
  return flow.SpreadBack(branches, [&](const Operation& operation, int index) {
    if (operation.type == "Dropout" || PassesValues(operation, index))
      return index == 0;
    if (ArithmeticRole(operation) == InputRole::kData) return false;
    // A bias, a layer's scale, or the scale that follows an integer product.
    const bool quantized = absl::StartsWith(operation.type, "QLinear");
    const Operation* producer = flow.ProducerOf(operation.Input(index));
    return !facts.IsVariable(operation.Input((quantized ? 3 : 1) - index)) ||
           (operation.type == "Mul" && producer != nullptr &&
            producer->type == "Cast");
  });
}

}  // namespace tensorwell
