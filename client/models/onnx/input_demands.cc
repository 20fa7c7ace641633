#include "client/models/onnx/input_demands.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "client/models/onnx/model_proto.h"
#include "client/models/onnx/signatures.h"

namespace tensorwell {
namespace {

// The number of positions that input `index` may name, or kOpenExtent.
int64_t TableSize(const Operation& operation, int index, const InputUse& use,
                  const Shapes& shapes) {
  if (use.table >= std::ssize(operation.inputs)) return kOpenExtent;
  const auto table = shapes.find(operation.inputs[use.table]);
  if (table == shapes.end()) return kOpenExtent;
  const Shape& shape = table->second;
  const int64_t rank = std::ssize(shape);

  int64_t first = 0;
  int64_t count = 1;
  if (use.role == InputRole::kIdsOfClasses) {
    first = 1;
  } else if (use.role == InputRole::kLengths) {
    first = operation.IntAttribute("layout", 0);
  } else if (use.role == InputRole::kIdsOnAxis) {
    first = operation.IntAttribute("axis", 0);
    if (first < 0) first += rank;
  } else if (use.role == InputRole::kIdsOnLeadingAxes) {
    first =
        std::clamp<int64_t>(operation.IntAttribute("batch_dims", 0), 0, rank);
    const auto ids = shapes.find(operation.inputs[index]);
    count = ids != shapes.end() && ids->second.back() > 0 ? ids->second.back()
                                                          : rank - first;
  }
  if (first < 0 || first >= rank || count > rank - first) return kOpenExtent;
  return std::max(
      kOpenExtent,
      *std::min_element(shape.begin() + first, shape.begin() + first + count));
}

// The ids at input `index` whose outputs lie in `range`, if constants tell.
std::optional<IdRange> RangeBefore(const GraphFacts& facts,
                                   const Operation& operation, int index,
                                   IdRange range) {
  constexpr int64_t kLargestId = int64_t{1} << 53;
  if (PassesValues(operation, index)) return range;
  if (!IsOneOf(operation.type, {"Add", "Sub", "Mul", "Div"}) ||
      std::max(std::abs(range.low), std::abs(range.high)) > kLargestId) {
    return std::nullopt;
  }
  const auto numbers = facts.IntegersOf(operation.Input(1 - index));
  if (!numbers) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(*numbers);
  if (operation.type == "Add")
    return IdRange{range.low - least, range.high - most};
  if (operation.type == "Sub") {
    return index == 0 ? IdRange{range.low + most, range.high + least}
                      : IdRange{most - range.high + 1, least - range.low + 1};
  }
  if (least <= 0 || range.high <= 0) return std::nullopt;
  const int64_t low = std::max<int64_t>(range.low, 0);
  if (operation.type == "Mul") {
    return IdRange{(low + least - 1) / least, (range.high - 1) / most + 1};
  }
  if (index != 0 || std::max(low, range.high) > kLargestId / most)
    return std::nullopt;
  return IdRange{low * most, range.high * least};
}

// Whether input `index` must be set, or else 0, for the output to be as `set`
// says.
std::optional<bool> TruthBefore(const GraphFacts& facts,
                                const Operation& operation, int index,
                                bool set) {
  const absl::string_view type = operation.type;
  if (PassesValues(operation, index) ||
      IsOneOf(type, {"And", "Or", "Clip", "Max", "Min"})) {
    return set;
  }
  if (type == "Not" || (type == "Log" && !set)) return !set;
  if (operation.inputs.size() != 2) return std::nullopt;
  const std::optional<double> other =
      facts.OnlyNumberOf(operation.Input(1 - index));
  if (type == "Add") return other == -1 ? std::optional(!set) : set;
  if (!other) return type == "Mul" && set ? std::optional(true) : std::nullopt;
  if (type == "Mul") return set;
  // What the operator gives for an input of 0 and of 1.
  const auto result = [&](double input) -> std::optional<bool> {
    const double a = index == 0 ? input : *other;
    const double b = index == 0 ? *other : input;
    if (type == "Sub") return a != b;
    if (type == "Equal") return a == b;
    if (type == "Greater") return a > b;
    if (type == "GreaterOrEqual") return a >= b;
    if (type == "Less") return a < b;
    if (type == "LessOrEqual") return a <= b;
    return std::nullopt;
  };
  if (result(0) == result(1)) return std::nullopt;
  return result(1) == set;
}

// Adds to `masks` the values that those in it are worked out from.
void SpreadMasks(const GraphFacts& facts, Dataflow::Marks<bool>& masks) {
  facts.flow().SweepBack([&](const Operation& operation) {
    const auto output = masks.find(operation.Output());
    if (output == masks.end()) return false;
    const bool set = output->second;
    bool changed = false;
    for (int i = 0; i < std::ssize(operation.inputs); ++i) {
      if (!facts.IsVariable(operation.inputs[i])) continue;
      const std::optional<bool> truth = TruthBefore(facts, operation, i, set);
      changed |= truth && masks.try_emplace(operation.inputs[i], *truth).second;
    }
    return changed;
  });
}

}  // namespace

Shapes KnownShapes(onnx::ModelProto& model, const Dataflow& flow,
                   const std::vector<TensorInfo>& inputs,
                   const InputExtents& extents) {
  Dataflow::Seeds<Shape> seeds;
  const auto add = [&](const std::string& value, ShapeView shape) {
    if (!shape.empty() && shape.size() <= kMaxRank) {
      seeds.emplace_back(value, Shape(shape.begin(), shape.end()));
    }
  };
  for (const auto& sparse : model.graph().sparse_initializer()) {
    add(sparse.values().name(), sparse.dims());
  }
  for (const StoredTensor& tensor : StoredTensorsOf(model)) {
    add(tensor.value, tensor.proto->dims());
  }
  for (const TensorInfo& input : inputs) add(input.name, input.shape);
  for (const auto& [value, declared] : flow.declared()) {
    add(value, DeclaredShape(*declared, extents));
  }
  // A function's parameter has the shape of several arguments: the smallest
  // comes first.
  std::stable_sort(seeds.begin(), seeds.end(),
                   [](const auto& a, const auto& b) {
                     const auto rows = [](const Shape& shape) {
                       return static_cast<uint64_t>(
                           shape.front());  // Open extents come last.
                     };
                     return rows(a.second) < rows(b.second);
                   });
  return flow.SpreadForward(seeds, PassesLayout);
}

Dataflow::Marks<Demand> DemandsOf(
    const Dataflow& flow, const Shapes& shapes,
    absl::FunctionRef<InputUse(const Operation&, int)> use_of) {
  Dataflow::Seeds<Demand> seeds;
  for (const Operation& operation : flow.operations()) {
    for (int i = 0; i < std::ssize(operation.inputs); ++i) {
      const InputUse use = use_of(operation, i);
      if (use.role == InputRole::kData || use.role == InputRole::kEmbedding ||
          IsParameter(use.role))
        continue;
      Demand demand{use.role, operation.type};
      if (IsIds(use.role) || use.role == InputRole::kLengths) {
        demand.table_size = TableSize(operation, i, use, shapes);
      }
      seeds.emplace_back(operation.inputs[i], demand);
    }
  }
  // The strictest first: ids by the size of their table, then settings.
  std::stable_sort(
      seeds.begin(), seeds.end(), [](const auto& a, const auto& b) {
        const auto order = [](const Demand& demand) {
          return std::tuple(!IsIds(demand.role), !IsSetting(demand.role),
                            demand.table_size);
        };
        return order(a.second) < order(b.second);
      });
  return flow.SpreadBack(seeds, PassesValues);
}

Dataflow::Marks<IdRange> IdRangesOf(const GraphFacts& facts,
                                    const Shapes& shapes) {
  Dataflow::Marks<IdRange> ranges;
  const auto narrow = [&](const std::string& value, IdRange range) {
    if (value.empty()) return false;
    const auto [entry, added] = ranges.try_emplace(value, range);
    const IdRange old = entry->second;
    entry->second = {std::max(old.low, range.low),
                     std::min(old.high, range.high)};
    return added || range.low > old.low || range.high < old.high;
  };
  facts.flow().SweepBack([&](const Operation& operation) {
    const auto found = ranges.find(operation.Output());
    const bool bounded = found != ranges.end();
    const IdRange after = bounded ? found->second : IdRange{};
    bool changed = false;
    for (int i = 0; i < std::ssize(operation.inputs); ++i) {
      const InputUse use = SignatureUse(operation, i);
      std::optional<IdRange> range;
      if (IsIds(use.role) || use.role == InputRole::kPositions) {
        const int64_t size = TableSize(operation, i, use, shapes);
        if (size > 0) range = {0, size};
      } else if (bounded) {
        range = RangeBefore(facts, operation, i, after);
      }
      changed |= range && narrow(operation.inputs[i], *range);
    }
    return changed;
  });
  return ranges;
}

Dataflow::Marks<bool> OpenMasksOf(const GraphFacts& facts) {
  // A score this low has no weight after a softmax.
  constexpr double kHidingScore = -100;
  Dataflow::Marks<bool> masks;
  // Choosing between a value and 0 may be masking too, but counts only for a
  // condition that does not hide scores.
  Dataflow::Seeds<bool> zeroing;
  for (const Operation& operation : facts.flow().operations()) {
    if (IsOneOf(operation.type, {"Softmax", "LogSoftmax"})) {
      masks.try_emplace(operation.Input(0), false);
    }
    for (int i = 0; i < std::ssize(operation.inputs); ++i) {
      const InputRole role = SignatureUse(operation, i).role;
      if (role == InputRole::kMask)
        masks.try_emplace(operation.inputs[i], true);
    }
    if (operation.type != "Where") continue;
    for (const int branch : {1, 2}) {
      const std::optional<double> filler =
          facts.OnlyNumberOf(operation.Input(branch));
      if (filler && *filler <= kHidingScore)
        masks.try_emplace(operation.Input(0), branch == 2);
      if (filler == 0 && facts.IsVariable(operation.Input(3 - branch))) {
        zeroing.emplace_back(operation.Input(0), branch == 2);
      }
    }
  }
  SpreadMasks(facts, masks);
  masks.insert(zeroing.begin(), zeroing.end());
  SpreadMasks(facts, masks);
  return masks;
}

}  // namespace tensorwell
