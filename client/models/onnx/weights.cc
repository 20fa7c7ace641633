#include "client/models/onnx/weights.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/onnx_tensor.h"
#include "client/models/model.h"
#include "client/models/onnx/inference.h"
#include "client/models/onnx/input_names.h"
#include "client/models/onnx/quantized_weights.h"
#include "client/models/onnx/simple_specs.h"
#include "client/models/onnx/written_numbers.h"
#include "core/base/status.h"

namespace tensorwell::onnx_graph {
namespace {

// Shapes, axes, pads and the scales of Resize have no more elements than this.
constexpr int64_t kLargestSetting = 16;
// Smaller integers are axes, strides and counts of heads.
constexpr double kLeastWidth = 16;

template <typename Test>
bool AllAre(const std::vector<double>& numbers, Test test) {
  return !numbers.empty() && std::ranges::all_of(numbers, test);
}

v1::TensorUse::Role PlanRoleOf(Role role) {
  switch (role) {
    case Role::kMatrix:
      return v1::TensorUse::MATRIX;
    case Role::kEmbedding:
      return v1::TensorUse::EMBEDDING;
    case Role::kScale:
      return v1::TensorUse::SCALE;
    case Role::kShift:
      return v1::TensorUse::SHIFT;
    case Role::kRotaryTable:
      return v1::TensorUse::TABLE;
    default:
      return v1::TensorUse::ROLE_UNSPECIFIED;
  }
}

// Gives each weight its role and fan-in. A residual stream sums the outputs of
// all its branches, so the last matrix of each has the terms of them all.
void StateUses(const Graph& graph, std::vector<Weight>& weights) {
  const Marks<const Node*> branches = ResidualBranches(graph);
  const auto sum_after = [&](const WeightUse& use) {
    return use.role == Role::kMatrix ? MarkOf(branches, use.node->Out())
                                     : std::nullopt;
  };
  absl::flat_hash_set<const Node*> sums;
  absl::flat_hash_set<const Value*> single_outputs;
  int64_t tied_width = 0;
  for (Weight& weight : weights) {
    const WeightUse& use = weight.use = TraceUse(*weight.stored->value);
    if (use.is_looked_up && use.fan_in > 0) tied_width = use.fan_in;
    if (const auto sum = sum_after(use)) sums.insert(*sum);
    if (use.role == Role::kMatrix && use.fan_in == weight.count)
      single_outputs.insert(&use.node->Out());
  }
  for (Weight& weight : weights) {
    WeightUse& use = weight.use;
    if (sum_after(use)) {
      use.fan_in =
          ElementCount({use.fan_in, std::ssize(sums)}).value_or(use.fan_in);
    }
    // A table of tokens that is the head too has small values, which a table of
    // positions must not drown.
    const Shape& shape = weight.info.shape;
    if (use.role == Role::kEmbedding && tied_width > 0 && !shape.empty() &&
        shape.back() == tied_width) {
      use.role = Role::kMatrix;
      use.fan_in = tied_width;
    }
    // One number is a bias, and no setting, if its layer has one output.
    if (use.in_arithmetic && use.node->type == "Add" && !shape.empty() &&
        (single_outputs.contains(&use.node->In(0)) ||
         single_outputs.contains(&use.node->In(1)))) {
      use.in_arithmetic = false;
    }
    weight.advice.mutable_use()->set_role(PlanRoleOf(use.role));
    weight.advice.mutable_use()->set_fan_in(use.fan_in);
  }
}

// Whether the input is the argument of a logarithm, a root or a division.
bool DependsOnSign(const Node& node, int index) {
  if (node.InputAt(index).role == Role::kDivisor) return true;
  if (index != 0) return false;
  if (node.type != "Pow") return node.op->domain.low >= 0;
  const double exponent = node.In(1).only_number.value_or(-1);
  return exponent < 0 || exponent != std::trunc(exponent);
}

// Whether the output may be negative, and its sign follow from the input's.
bool PassesSign(const Node& node, int index) {
  return PassesElements(node, index) && !IsSquare(node) &&
         node.op->range.low < 0;
}

bool PassesArithmetic(const Node& node, int index) {
  return PassesValues(node, index) || node.op->elements == Elements::kSummed ||
         node.op->elements == Elements::kScaled ||
         node.op->elements == Elements::kClamped;
}

bool CastsToIntegers(const Node& node) {
  return node.type == "Cast" && node.Out().is_whole && !node.In(0).is_whole;
}

// As the bias of MatMulInteger is.
bool IsAddedToProduct(const WeightUse& use) {
  return use.role == Role::kShift && use.in_arithmetic &&
         std::ranges::any_of(use.node->inputs, [](const Value* term) {
           return term->producer != nullptr &&
                  term->producer->InputAt(1).role == Role::kMatrix;
         });
}

// The extents that may be the width of a layer or of a head: those of the
// weights, and the integers that shapes are made of.
std::set<double> WidthsOf(const std::vector<Weight>& weights) {
  std::set<double> widths;
  for (const Weight& weight : weights) {
    const Value& value = *weight.stored->value;
    widths.insert(weight.info.shape.begin(), weight.info.shape.end());
    if (value.is_whole)
      widths.insert(value.numbers.begin(), value.numbers.end());
  }
  widths.erase(widths.begin(), widths.lower_bound(kLeastWidth));
  return widths;
}

// Exporters give a parameter its path in the model, and a constant a number or
// the name of a node: blocks.0.tau, but val_3 or /blocks.0/Constant_output_0.
bool IsNamedAsTrained(const StoredTensor& stored) {
  const std::string& name = stored.name;
  return stored.place == StoredTensor::kInitializer &&
         !HasWord(name, {"const", "constant", "output"}) &&
         ((absl::StrContains(name, '.') && !absl::StrContains(name, '/')) ||
          HasWord(name, {"alpha", "beta", "bias", "gain", "gamma", "gate",
                         "lambda", "scale", "temperature", "weight"}));
}

// Decides what the preset does with a stored tensor, by what the operators
// downstream need of it. Whether a table was learned is left to the engine,
// which looks at its values.
class Adviser {
 public:
  Adviser(const Graph& graph, const std::vector<Weight>& weights)
      : graph_(graph), widths_(WidthsOf(weights)) {
    const auto upstream = [&](Passes is_start, Passes passes) {
      return graph.SpreadBack(graph.ValuesAt(is_start), passes);
    };
    // Shapes, axes and indices can come from a float only through a cast. The
    // search stops at variable values: behind them lie all the weights.
    settings_ = upstream(
        [](const Node& node, int i) {
          return IsSetting(node.InputAt(i).role) || CastsToIntegers(node);
        },
        [](const Node& node, int i) {
          return PassesElements(node, i) &&
                 (!node.Out().is_variable ||
                  (i == 0 && node.op->elements == Elements::kConverted));
        });
    const Marks<bool> activations = Activations(weights);
    // An exponent or a bound is a setting too, but one that may be trained.
    counts_ = upstream(
        [](const Node& node, int i) {
          return (IsSetting(node.InputAt(i).role) && node.type != "Pow" &&
                  node.type != "Clip") ||
                 CastsToIntegers(node);
        },
        [&](const Node& node, int i) {
          return PassesElements(node, i) && !activations.contains(&node.Out());
        });
    indices_ = upstream(
        [](const Node& node, int i) {
          const Role role = node.InputAt(i).role;
          return IsIds(role) || IsSetting(role) || DescribesSequences(role);
        },
        PassesArithmetic);
    signed_ = upstream(DependsOnSign, PassesSign);
    exponents_ = upstream(
        [](const Node& node, int) { return node.type == "Exp"; }, PassesSign);
    angles_ =
        upstream([](const Node& node,
                    int) { return node.type == "Sin" || node.type == "Cos"; },
                 [](const Node& node, int i) {
                   return PassesValues(node, i) ||
                          node.op->elements == Elements::kScaled ||
                          node.InputAt(i).role == Role::kMatrix;
                 });
    const Marks<bool> terms =
        upstream(DependsOnSign, [](const Node& node, int i) {
          return PassesArithmetic(node, i) && PassesSign(node, i);
        });
    subtracted_ = upstream(
        [&](const Node& node, int i) {
          return node.type == "Sub" && i == 1 && terms.contains(&node.Out());
        },
        PassesValues);
    FindCodebooks();
  }

  void Advise(Weight& weight) const {
    const StoredTensor& stored = *weight.stored;
    const DTypeInfo* type = FindDType(weight.info.dtype);
    if (type != nullptr && weight.use.role != Role::kMatrix) {
      const std::vector<double> numbers = graph_.Sample(*stored.tensor);
      if (std::ssize(numbers) == weight.count &&
          AllAre(numbers, [&](double x) { return x == numbers.front(); }))
        weight.only_number = numbers.front();
    }
    if (stored.place == StoredTensor::kAttribute && stored.node != nullptr) {
      if (const Operator* op =
              FindOperator(stored.node->domain(), stored.node->op_type()))
        return AdviseOnAttribute(*op, weight);
    }
    if (stored.tensor->data_type() == onnx::TensorProto::STRING
            ? std::ranges::none_of(stored.tensor->string_data(), IsBinary)
            : type != nullptr && type->kind == DTypeInfo::kBool) {
      weight.advice.set_keep(true);
    } else if (type == nullptr) {
      weight.advice.mutable_use()->set_obstacle(
          "its bytes are of no known type");
    } else if (type->is_integer()) {
      AdviseOnIntegers(*type, weight);
    } else {
      AdviseOnFloats(weight);
    }
  }

 private:
  // The values that depend on the elements of a sizeable weight.
  Marks<bool> Activations(const std::vector<Weight>& weights) const {
    Marks<bool> marks;
    for (const Weight& weight : weights) {
      if (weight.use.IsParameter() && weight.count > kLargestSetting)
        marks[weight.stored->value] = true;
    }
    return graph_.SpreadForward(std::move(marks), PassesElements);
  }

  // A matrix may be stored as indices into a few numbers, as in palettisation.
  void FindCodebooks() {
    for (const Node* node : graph_.nodes()) {
      if (node->type != "Gather" || node->In(0).is_variable) continue;
      const int64_t entries = TableSize({node, 1});
      if (entries > 0 && !node->In(0).is_whole)
        lookups_[&node->In(1)] = entries;
      if (entries > 0 && !node->Out().is_variable &&
          CountOf(node->In(1).shape) > entries &&
          TraceUse(node->Out()).role == Role::kMatrix)
        codebooks_[&node->In(1)] = entries;
    }
    codebooks_ = graph_.SpreadBack(std::move(codebooks_), PassesValues);
    lookups_ = graph_.SpreadBack(std::move(lookups_), PassesValues);
  }

  // Any other weight may be stored so too, as an embedding is under product
  // quantisation. A table of positions has the same use, but its neighbouring
  // elements mostly differ by 1 at most.
  bool LooksLikeCodes(const DTypeInfo& type, const Weight& weight,
                      int64_t entries) const {
    if (weight.count <= std::max(entries, kLargestSetting) ||
        weight.only_number)
      return false;
    const std::vector<double> ids = graph_.Sample(*weight.stored->tensor);
    size_t jumps = 0;
    for (size_t i = 1; i < ids.size(); ++i) {
      if (std::abs(ids[i] - ids[i - 1]) > 1) ++jumps;
    }
    return type.bits <= 8 || 2 * jumps > ids.size();
  }

  void AdviseOnAttribute(const Operator& op, Weight& weight) const {
    const auto learned = std::ranges::find(
        op.learned_attributes,
        absl::StripSuffix(weight.stored->attribute->name(), "_as_tensor"),
        &LearnedAttribute::name);
    const DTypeInfo* type = FindDType(weight.info.dtype);
    if (learned == op.learned_attributes.end() || type == nullptr ||
        (type->is_integer() && !IsIds(learned->role))) {
      return weight.advice.set_keep(true);
    }
    const std::vector<double> numbers = graph_.Sample(*weight.stored->tensor);
    if (IsIds(learned->role)) return DrawInOldRange(numbers, weight);
    weight.advice.mutable_use()->set_role(PlanRoleOf(learned->role));
    // The votes of trees are probabilities, unless they are boosted.
    weight.advice.mutable_use()->set_positive(
        learned->role == Role::kMatrix &&
        AllAre(numbers, [](double x) { return x >= 0; }));
  }

  static void DrawInOldRange(const std::vector<double>& numbers,
                             Weight& weight) {
    if (!AllAre(numbers, [](double x) { return std::abs(x) < 0x1p53; })) return;
    const auto [least, most] = std::ranges::minmax(numbers);
    *weight.advice.mutable_fill()->mutable_spec() = IntegersSpec(
        static_cast<int64_t>(least), static_cast<int64_t>(most) + 1);
  }

  void AdviseOnIntegers(const DTypeInfo& type, Weight& weight) const {
    const Value& value = *weight.stored->value;
    const bool is_small = weight.count <= kLargestSetting;
    const bool holds_extents =
        is_small && type.bits >= 32 &&
        AllAre(value.numbers, [](double x) { return std::abs(x) <= 0x1p24; });
    if (const auto entries = MarkOf(codebooks_, value); entries && !is_small) {
      // Wide ones may be a table of relative positions instead.
      weight.advice.mutable_use()->set_may_be_table(true);
      if (type.bits < 32)
        *weight.advice.mutable_fill()->mutable_spec() =
            IntegersSpec(0, *entries);
    } else if (const auto rows = MarkOf(lookups_, value);
               rows && LooksLikeCodes(type, weight, *rows)) {
      *weight.advice.mutable_fill()->mutable_spec() = IntegersSpec(0, *rows);
    } else if (weight.count > 1 && (weight.use.role == Role::kMatrix ||
                                    IsAddedToProduct(weight.use))) {
      DrawInOldRange(graph_.Sample(*weight.stored->tensor), weight);
    } else if (weight.count <= 1 || holds_extents ||
               indices_.contains(&value) ||
               (settings_.contains(&value) && (is_small || type.bits >= 32))) {
      weight.advice.set_keep(true);
    } else {
      weight.advice.mutable_use()->set_may_be_table(true);
    }
  }

  // An epsilon, a term of GELU or the scales of Resize, but not a temperature
  // whose name and digits tell that it was trained.
  bool IsFloatSetting(const Weight& weight) const {
    const StoredTensor& stored = *weight.stored;
    if (weight.count > kLargestSetting) return false;
    const bool is_familiar = HoldsFamiliarNumbers(weight);
    const std::vector<Port>& readers = stored.value->readers;
    if (stored.attribute != nullptr && readers.empty())
      return is_familiar || weight.count == 1;
    if (weight.use.IsParameter() && weight.use.role != Role::kEmbedding)
      return false;
    if (settings_.contains(stored.value)) return true;
    if (weight.count > 1 || readers.empty()) return false;
    const bool has_standard_reader = !readers.front().node->type.empty();
    return is_familiar || (has_standard_reader && !IsNamedAsTrained(stored));
  }

  bool HoldsFamiliarNumbers(const Weight& weight) const {
    const DTypeInfo& type = InfoOf(weight.info.dtype);
    return weight.count == 0 ||
           AllAre(graph_.Sample(*weight.stored->tensor),
                  [&](double x) { return IsFamiliar(x, type, widths_); });
  }

  // A coarse number is familiar by chance too often to overrule its name.
  bool ShowsThatItWasWritten(const Weight& weight) const {
    return HoldsFamiliarNumbers(weight) &&
           !(weight.only_number && IsNamedAsTrained(*weight.stored) &&
             IsCoarse(*weight.only_number, InfoOf(weight.info.dtype)) &&
             std::isnormal(*weight.only_number));
  }

  void AdviseOnFloats(Weight& weight) const {
    const Value* value = weight.stored->value;
    const Role role = weight.use.role;
    v1::TensorUse& use = *weight.advice.mutable_use();
    if (role == Role::kRotaryTable) return;
    if (IsFloatSetting(weight)) {
      if (counts_.contains(value) || ShowsThatItWasWritten(weight))
        return weight.advice.set_keep(true);
      if (weight.only_number) {
        weight.is_rounded = true;
        *weight.advice.mutable_fill()->mutable_spec() =
            ConstantSpec(NearestPowerOfTwo(*weight.only_number));
        return;
      }
    }
    const bool is_initializer =
        weight.stored->place == StoredTensor::kInitializer;
    if (!weight.use.IsParameter() || role == Role::kEmbedding) {
      if (!is_initializer && weight.count > 1 &&
          AllAre(value->numbers, IsShortDecimal))
        return use.set_role(v1::TensorUse::TABLE);
      weight.feeds_setting = settings_.contains(value);
      if (weight.feeds_setting)
        return use.set_obstacle("an operator's setting depends on it");
      if (subtracted_.contains(value))
        return use.set_obstacle(
            "it is subtracted under a root, a logarithm or a division");
      // One number throughout is a weight that was not trained yet, or a
      // trained scalar that was broadcast, unless a node spells out a familiar
      // one.
      use.set_may_be_table(!weight.only_number ||
                           (!is_initializer && HoldsFamiliarNumbers(weight)));
    }
    if (angles_.contains(value)) use.set_may_be_table(true);

    // The old values tell which sign is needed: one with both signs needs
    // neither.
    const bool needs_sign = signed_.contains(value);
    if (!needs_sign && !exponents_.contains(value)) return;
    const std::vector<double> numbers = graph_.Sample(*weight.stored->tensor);
    use.set_positive(needs_sign &&
                     AllAre(numbers, [](double x) { return x >= 0; }));
    if (AllAre(numbers, [](double x) { return x < 0; }))
      *weight.advice.mutable_fill()->mutable_spec() = IntervalSpec(-1.1, -0.9);
  }

  const Graph& graph_;
  const std::set<double> widths_;
  // The values from which each of these is worked out.
  Marks<bool> settings_;
  Marks<bool> counts_;      // Extents and positions, with no weight's help.
  Marks<bool> indices_;     // Ids and settings, also beside variable values.
  Marks<bool> signed_;      // The sign under a logarithm, a root or a division.
  Marks<bool> subtracted_;  // What is subtracted there, so its size counts too.
  Marks<bool> exponents_;
  Marks<bool> angles_;
  Marks<int64_t> lookups_;    // For ids into any stored table, its rows.
  Marks<int64_t> codebooks_;  // For codes, the entries of their codebook.
};

}  // namespace

std::optional<double> Weight::RoundedScale() const {
  const DTypeInfo& type = InfoOf(info.dtype);
  if (!type.is_float() || !only_number) return std::nullopt;
  // A constant or a fixed range that was quantised spans all the codes.
  for (const double codes : {1, 127, 255}) {
    if (IsFamiliar(*only_number * codes, type)) return std::nullopt;
  }
  return NearestPowerOfTwo(*only_number * std::numbers::sqrt2);
}

void Weight::AddTo(v1::ModelPlan& plan) const {
  v1::ModelTensor& tensor = AddTensor(info, plan);
  tensor.MergeFrom(advice);
  if (plan.preset() != v1::ModelPlan::REALISTIC) {
    // The strategies replace all but settings. Those of one number, as a lone
    // scale or zero point is, keep at least their size.
    if (tensor.has_fill() && !is_rounded) tensor.clear_fill();
    if (!feeds_setting && info.dtype != v1::DTYPE_UNSPECIFIED)
      tensor.mutable_use()->clear_obstacle();
    const bool is_codes =
        advice.use().quantized().kind() == v1::QuantizedPart::CODES;
    if (is_quantized_part && only_number && !is_codes) {
      if (const std::optional<double> scale = RoundedScale()) {
        *tensor.mutable_fill()->mutable_spec() = ConstantSpec(*scale);
      } else {
        tensor.set_keep(true);
      }
    }
  } else if (advice.fill().spec().has_dequantize()) {
    // The scales of a bias draw those of its weights again, from their stream.
    v1::TensorSpec& scales = *tensor.mutable_fill()
                                  ->mutable_spec()
                                  ->mutable_dequantize()
                                  ->mutable_values()
                                  ->mutable_spec();
    scales.set_seed(plan.seed());
    if (plan.same_stream()) scales.clear_name();
  }
}

absl::StatusOr<std::vector<Weight>> WeightsOf(const Graph& graph) {
  std::vector<Weight> weights;
  absl::flat_hash_map<std::string, int> uses_of_name;
  for (const StoredTensor& stored : graph.stored()) {
    if (stored.place == StoredTensor::kSparseIndices) continue;
    absl::StatusOr<TensorInfo> info = OnnxTensorInfo(*stored.tensor);
    TW_RETURN_IF_ERROR(InTensor(stored.name, info.status()));
    info->name = stored.name;
    for (int uses; (uses = ++uses_of_name[info->name]) > 1;)
      absl::StrAppend(&info->name, "#", uses);
    weights.push_back({&stored, *info, ElementCount(info->shape).value_or(0)});
  }
  StateUses(graph, weights);
  const Adviser adviser(graph, weights);
  for (Weight& weight : weights) adviser.Advise(weight);
  AdviseOnQuantized(graph, weights);

  // Exporters write each axis and extent as a Constant node.
  std::erase_if(weights, [](const Weight& weight) {
    return weight.advice.keep() &&
           weight.stored->place != StoredTensor::kInitializer;
  });
  for (Weight& weight : weights) {
    if (weight.stored->place != StoredTensor::kFunctionDefault) continue;
    weight.info.dtype = v1::DTYPE_UNSPECIFIED;
    weight.advice.Clear();
    weight.advice.mutable_use()->set_obstacle(
        "a function's default attribute cannot be rewritten");
  }
  return weights;
}

}  // namespace tensorwell::onnx_graph
