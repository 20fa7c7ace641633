#include "client/models/onnx/input_demands.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "client/models/onnx/inference.h"

namespace tensorwell::onnx_graph {
namespace {

// Nothing if one of them is NaN.
std::optional<Interval> Spanning(absl::Span<const double> numbers) {
  if (numbers.empty() ||
      std::ranges::any_of(numbers, [](double x) { return std::isnan(x); }))
    return std::nullopt;
  const auto [low, high] = std::ranges::minmax(numbers);
  return Interval{low, high};
}

std::optional<Interval> ConstantRange(const Value& value) {
  return value.only_number ? Spanning({*value.only_number})
                           : Spanning(value.numbers);
}

// Whether the output's elements are the input's, with their values unchanged.
bool KeepsNumbers(const Node& node, int index) {
  const DTypeInfo* cast = node.CastType();
  return PassesValues(node, index) && node.op->quantized.tensors.empty() &&
         (cast == nullptr || cast->kind != DTypeInfo::kBool);
}

// The interval that input `index` must lie in for the output to lie in `after`,
// if the other operand is a constant.
std::optional<Interval> IntervalBefore(const Node& node, int index,
                                       Interval after) {
  const Operator& op = *node.op;
  if (KeepsNumbers(node, index)) return after;
  if (op.elements == Elements::kAveraged && index == 0) return after;
  if (op.inverse != nullptr) {
    if (after.Contains(op.range)) return std::nullopt;
    after = Intersection(after, op.range);
    return Spanning({op.inverse(after.low), op.inverse(after.high)});
  }
  const std::optional<Interval> other = ConstantRange(node.In(1 - index));
  if (!other || node.inputs.size() != 2) return std::nullopt;
  const auto solve = [&](double y, double c) {
    if (node.type == "Add") return y - c;
    if (node.type == "Sub") return index == 0 ? y + c : c - y;
    if (other->low <= 0 && other->high >= 0) return std::nan("");
    if (node.type == "Mul") return y / c;
    return node.type == "Div" && index == 0 ? y * c : std::nan("");
  };
  const bool truncates = node.type == "Div" && node.In(1).is_whole;
  // Every element of the constant must be suited, and its extremes decide.
  Interval before;
  for (const double c : {other->low, other->high}) {
    const double slack = truncates && c > 0 && after.high >= 0 ? c - 1 : 0;
    const auto suited =
        Spanning({solve(after.low, c), solve(after.high, c) + slack});
    if (!suited) return std::nullopt;
    before = Intersection(before, *suited);
  }
  return before;
}

using IntervalAt = absl::FunctionRef<std::optional<Interval>(const Port&)>;

// Follows back the intervals that ports ask for, and joins those of one value.
Marks<Interval> SpreadIntervals(const Graph& graph, IntervalAt wanted,
                                Interval (*join)(Interval, Interval),
                                bool through_clamps) {
  Marks<Interval> intervals;
  const auto add = [&](const Value* value, std::optional<Interval> interval) {
    if (!interval) return;
    Interval& known = intervals.emplace(value, *interval).first->second;
    known = join(known, *interval);
  };
  for (auto at = graph.nodes().rbegin(); at != graph.nodes().rend(); ++at) {
    const Node& node = **at;
    // Only a Split hands its elements to more than one output.
    const size_t outputs =
        node.op->shape == ShapeRule::kSplit ? node.outputs.size() : 1;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (!node.In(i).is_variable) continue;
      add(node.inputs[i], wanted({&node, i}));
      for (int k = 0; std::cmp_less(k, i == 0 ? outputs : 1); ++k) {
        const std::optional<Interval> after = MarkOf(intervals, node.Out(k));
        if (!after) continue;
        const bool clamps = through_clamps &&
                            node.op->elements == Elements::kClamped &&
                            node.InputAt(i).role == Role::kData;
        add(node.inputs[i], clamps ? after : IntervalBefore(node, i, *after));
      }
    }
  }
  return intervals;
}

std::optional<Interval> IdsAt(const Port& port) {
  const Role role = port.node->InputAt(port.index).role;
  const int64_t size =
      IsIds(role) || role == Role::kPositions ? TableSize(port) : 0;
  if (size <= 0) return std::nullopt;
  return Interval{0, static_cast<double>(size - 1)};
}

std::optional<Interval> DomainAt(const Port& port) {
  const Node& node = *port.node;
  if (port.index != 0) return std::nullopt;
  const double exponent =
      node.type == "Pow" ? node.In(1).only_number.value_or(1) : 1;
  if (exponent != std::trunc(exponent)) return Interval{.low = 0};
  if (node.op->domain.Contains(Interval{})) return std::nullopt;
  return node.op->domain;
}

// The domain without the ends at which the function is infinite.
std::optional<Interval> FiniteDomainAt(const Port& port) {
  constexpr double kMargin = 0x1p-10;  // float16 tells 1 from 1 - kMargin.
  std::optional<Interval> domain = DomainAt(port);
  if (const auto function = port.node->op->unary;
      domain && function != nullptr) {
    if (std::isinf(function(domain->low))) domain->low += kMargin;
    if (std::isinf(function(domain->high))) domain->high -= kMargin;
  }
  return domain;
}

std::optional<Interval> EqualsAt(const Port& port) {
  if (port.node->type != "Equal") return std::nullopt;
  return ConstantRange(port.node->In(1 - port.index));
}

std::optional<Interval> ThresholdAt(const Port& port) {
  const auto constant = ConstantRange(port.node->In(1 - port.index));
  if (!constant || port.node->op->elements != Elements::kCompared ||
      port.node->type == "Equal")
    return std::nullopt;
  return Interval{constant->low - 1, constant->high + 1};
}

int Strictness(const Port& port) {
  const Role role = port.node->InputAt(port.index).role;
  if (IsIds(role)) return 5;
  if (role == Role::kSetting || role == Role::kOutputShape) return 4;
  if (role == Role::kEnds) return 3;
  if (IsSetting(role)) return 2;
  return role == Role::kData || IsLearned(role) ? 0 : 1;
}

Marks<Port> StrictestPorts(const Graph& graph) {
  Marks<Port> ports;
  const auto stricter = [](std::optional<Port> a, std::optional<Port> b) {
    return !a || (b && Strictness(*b) > Strictness(*a)) ? b : a;
  };
  for (auto at = graph.nodes().rbegin(); at != graph.nodes().rend(); ++at) {
    const Node& node = **at;
    std::optional<Port> after;
    for (const Value* output : node.outputs)
      after = stricter(after, MarkOf(ports, *output));
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      auto port = stricter(MarkOf(ports, node.In(i)), Port{&node, i});
      if (PassesValues(node, i)) port = stricter(port, after);
      if (Strictness(*port) > 0) ports[node.inputs[i]] = *port;
    }
  }
  return ports;
}

// Whether input `index` must be set, or else 0, for the output to be as `set`
// says.
std::optional<bool> TruthBefore(const Node& node, int index, bool set) {
  if (PassesValues(node, index) || node.op->elements == Elements::kClamped)
    return set;
  if (node.type == "Not" || (node.type == "Log" && !set)) return !set;
  if (node.inputs.size() != 2) return std::nullopt;
  const std::optional<double> other = node.In(1 - index).only_number;
  if (node.type == "Add") return other == -1 ? !set : set;
  if (node.type == "Mul" && (other || set)) return set;
  if (!other ||
      (node.type != "Sub" && node.op->elements != Elements::kCompared))
    return std::nullopt;
  const auto result = [&](double input) {
    return (index == 0 ? node.op->binary(input, *other)
                       : node.op->binary(*other, input)) != 0;
  };
  if (result(0) == result(1)) return std::nullopt;
  return result(1) == set;
}

// Adds to `masks` the values that those in it are worked out from.
void SpreadMasks(const Graph& graph, Marks<bool>& masks) {
  for (auto at = graph.nodes().rbegin(); at != graph.nodes().rend(); ++at) {
    const Node& node = **at;
    const std::optional<bool> set = MarkOf(masks, node.Out());
    for (int i = 0; set && i < std::ssize(node.inputs); ++i) {
      const std::optional<bool> truth = TruthBefore(node, i, *set);
      if (truth && node.In(i).is_variable)
        masks.emplace(node.inputs[i], *truth);
    }
  }
}

Marks<bool> OpenMasks(const Graph& graph) {
  // A score this low has no weight after a softmax.
  constexpr double kHidingScore = -100;
  Marks<bool> masks = graph.ValuesAt([](const Node& node, int i) {
    return node.InputAt(i).role == Role::kMask;
  });
  // Choosing between a value and 0 may be masking too, but counts only for a
  // condition that does not hide scores.
  Marks<bool> zeroing;
  for (const Node* node : graph.nodes()) {
    if (node->type == "Softmax" || node->type == "LogSoftmax")
      masks.emplace(&node->In(0), false);
    if (node->type != "Where") continue;
    for (const int branch : {1, 2}) {
      const std::optional<double> filler = node->In(branch).only_number;
      if (filler && *filler <= kHidingScore)
        masks.emplace(&node->In(0), branch == 2);
      if (filler == 0 && node->In(3 - branch).is_variable)
        zeroing.emplace(&node->In(0), branch == 2);
    }
  }
  SpreadMasks(graph, masks);
  masks.insert(zeroing.begin(), zeroing.end());
  SpreadMasks(graph, masks);
  return masks;
}

// A range whose ends are reached, and the inputs that it comes from.
struct Reach {
  Interval range;
  std::vector<const Value*> inputs = {};
};

// Nothing where the range could only be bounded, as that of x - x.
std::optional<Reach> ReachAfter(const Node& node, const Marks<Reach>& reaches) {
  constexpr size_t kMostInputs = 8;
  const auto reach_of = [&](int index) -> std::optional<Reach> {
    const std::optional<Interval> constant = ConstantRange(node.In(index));
    return constant ? Reach{*constant} : MarkOf(reaches, node.In(index));
  };
  const Operator& op = *node.op;
  std::optional<Reach> a = reach_of(0);
  if (!a) return std::nullopt;
  if (KeepsNumbers(node, 0) && op.elements != Elements::kJoined) {
    if (node.Out().is_whole)
      a->range = {std::trunc(a->range.low), std::trunc(a->range.high)};
    return a;
  }
  const auto [low, high] = a->range;
  std::optional<Interval> range;
  if (op.unary != nullptr) {
    range = Spanning({op.unary(low), op.unary(high)});
  } else if (node.type == "Abs" || IsSquare(node)) {
    const auto size = [&](double x) {
      return std::pow(std::abs(x), node.type == "Abs" ? 1
                                   : node.type == "Mul"
                                       ? 2
                                       : *node.In(1).only_number);
    };
    range = Spanning({size(low), size(high), size(std::clamp(0.0, low, high))});
  } else if (node.type == "Clip" && node.attributes.empty()) {
    const auto bound = [&](int i, double none) {
      return node.In(i).name.empty()
                 ? none
                 : node.In(i).only_number.value_or(std::nan(""));
    };
    const auto clip = [&](double x) {
      return std::min(std::max(bound(1, -kInfinity), x), bound(2, kInfinity));
    };
    if (!std::isnan(bound(2, 0))) range = Spanning({clip(low), clip(high)});
  } else if (const std::optional<Reach> b = reach_of(1);
             b && op.binary != nullptr && node.inputs.size() == 2 &&
             op.elements != Elements::kCompared && node.type != "Mod" &&
             (node.type != "Pow" || low >= 0)) {
    if (std::ranges::find_first_of(a->inputs, b->inputs) != a->inputs.end() ||
        (node.type == "Div" &&
         (node.In(1).is_whole || b->range.Contains({0, 0}))))
      return std::nullopt;
    range = Spanning(
        {op.binary(low, b->range.low), op.binary(low, b->range.high),
         op.binary(high, b->range.low), op.binary(high, b->range.high)});
    a->inputs.insert(a->inputs.end(), b->inputs.begin(), b->inputs.end());
  }
  if (!range || a->inputs.size() > kMostInputs) return std::nullopt;
  return Reach{*range, a->inputs};
}

}  // namespace

Demands::Demands(const Graph& graph)
    : ports(StrictestPorts(graph)),
      ids(SpreadIntervals(graph, IdsAt, Intersection, /*through_clamps=*/true)),
      domains(SpreadIntervals(graph, FiniteDomainAt, Intersection,
                              /*through_clamps=*/false)),
      equals(SpreadIntervals(graph, EqualsAt, Hull, /*through_clamps=*/false)),
      thresholds(
          SpreadIntervals(graph, ThresholdAt, Hull, /*through_clamps=*/false)),
      open_masks(OpenMasks(graph)) {
  // A value that is a setting as it stands is in `ports` instead.
  Marks<const Node*> settings;
  for (const Node* node : graph.nodes()) {
    if (node->type == "If") settings.emplace(&node->In(0), node);
    if (!node->op->quantized.tensors.empty()) continue;
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      if (IsSetting(node->InputAt(i).role))
        settings.emplace(node->inputs[i], node);
    }
  }
  const Marks<const Node*> unchanged = graph.SpreadBack(settings, PassesValues);
  for (const Node* node : graph.nodes()) {
    const std::optional<const Node*> user = MarkOf(unchanged, node->Out());
    for (int i = 0; user && i < std::ssize(node->inputs); ++i) {
      if (PassesElements(*node, i) && !PassesValues(*node, i))
        steered.emplace(node->inputs[i], *user);
    }
  }
  // Whatever passes through a layer is data, which may have any value.
  steered = graph.SpreadBack(std::move(steered), [](const Node& node, int i) {
    return PassesElements(node, i) && node.InputAt(1).role != Role::kMatrix;
  });
}

Marks<const Node*> InputsOutOfRange(const Graph& graph,
                                    const Marks<Interval>& inputs) {
  Marks<Reach> reaches;
  for (const auto& [input, range] : inputs) reaches[input] = {range, {input}};
  Marks<const Node*> faults;
  for (const Node* node : graph.nodes()) {
    for (int i = 0; i < std::ssize(node->inputs); ++i) {
      const std::optional<Reach> reach = MarkOf(reaches, node->In(i));
      if (!reach) continue;
      Interval allowed = DomainAt({node, i}).value_or(Interval{});
      // A negative id counts from the end.
      if (const auto ids = IdsAt({node, i}))
        allowed = {-ids->high - 1, ids->high};
      // Ends that were solved for may come back rounded.
      constexpr double kRounding = 1e-9;
      if (Interval{allowed.low - kRounding, allowed.high + kRounding}.Contains(
              reach->range))
        continue;
      for (const Value* input : reach->inputs) faults.emplace(input, node);
    }
    if (std::optional<Reach> reach = ReachAfter(*node, reaches))
      reaches[&node->Out()] = *std::move(reach);
  }
  return faults;
}

}  // namespace tensorwell::onnx_graph
