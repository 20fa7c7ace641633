#include "client/models/onnx/realistic_weights.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "client/formats/onnx_tensor.h"
#include "client/formats/packing.h"
#include "client/models/onnx/graph_facts.h"
#include "client/models/onnx/quantized_weights.h"
#include "client/models/onnx/signatures.h"
#include "client/models/onnx/simple_specs.h"
#include "client/models/onnx/weight_uses.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using Elements = std::vector<double>;

// Shapes, axes, pads and the scales of Resize have no more elements than this.
constexpr int64_t kLargestPlainSetting = 16;

int64_t CountOf(const Candidate& candidate) {
  return ElementCount(candidate.weight.info.shape).value_or(0);
}

bool AllAre(const Elements& elements, bool (*test)(double)) {
  return !elements.empty() &&
         std::all_of(elements.begin(), elements.end(), test);
}

bool IsOneNumber(const Elements& elements) {
  return std::adjacent_find(elements.begin(), elements.end(),
                            std::not_equal_to()) == elements.end();
}

// A mask holds 0 and one other number.
bool IsMaskTable(Elements elements) {
  return std::erase(elements, 0.0) > 0 && !elements.empty() &&
         IsOneNumber(elements);
}

bool IsMonotonic(const Elements& elements) {
  return !IsOneNumber(elements) &&
         (std::is_sorted(elements.begin(), elements.end()) ||
          std::is_sorted(elements.rbegin(), elements.rend()));
}

// In a table of rotary or sinusoidal positions, row p starts with sin(p) or
// cos(p).
bool IsWaveTable(const Elements& elements, const Shape& shape) {
  constexpr int64_t kFewestRows = 4;
  constexpr double kTolerance = 0x1p-8;  // Of bfloat16.
  if (shape.size() < 2 || shape.back() == 0) return false;
  const int64_t rows = std::ssize(elements) / shape.back();
  bool sines = true;
  bool cosines = true;
  for (int64_t row = 0; row < rows && (sines || cosines); ++row) {
    const double first = elements[row * shape.back()];
    sines &= std::abs(first - std::sin(row)) <= kTolerance;
    cosines &= std::abs(first - std::cos(row)) <= kTolerance;
  }
  return rows >= kFewestRows && (sines || cosines);
}

v1::TensorUse::Role PlanRoleOf(InputRole role) {
  switch (role) {
    case InputRole::kWeight:
      return v1::TensorUse::MATRIX;
    case InputRole::kEmbedding:
      return v1::TensorUse::EMBEDDING;
    case InputRole::kScale:
      return v1::TensorUse::SCALE;
    case InputRole::kShift:
      return v1::TensorUse::SHIFT;
    default:
      return v1::TensorUse::ROLE_UNSPECIFIED;
  }
}

// What the operators downstream of each value need of it.
class Needs {
 public:
  explicit Needs(const GraphFacts& facts) : facts_(facts) {
    const Dataflow& flow = facts.flow();
    Dataflow::Seeds<bool> settings;
    Dataflow::Seeds<bool> signed_values;
    Dataflow::Seeds<bool> exponents;
    Dataflow::Seeds<bool> angles;
    for (const Operation& operation : flow.operations()) {
      for (int i = 0; i < std::ssize(operation.inputs); ++i) {
        const std::string& value = operation.inputs[i];
        if (IsSetting(SignatureUse(operation, i).role) ||
            CastsToInteger(operation)) {
          settings.emplace_back(value, true);
        }
        if (DependsOnSign(operation, i))
          signed_values.emplace_back(value, true);
        if (operation.type == "Exp") exponents.emplace_back(value, true);
        if (IsOneOf(operation.type, {"Sin", "Cos"}))
          angles.emplace_back(value, true);
      }
    }
    const auto passes_sign = [&](const Operation& operation, int index) {
      return PassesElements(operation, index) && !FixesSign(operation);
    };
    settings_ = SourcesOf(settings, flow, facts.variable());
    signed_ = flow.SpreadBack(signed_values, passes_sign);
    exponents_ = flow.SpreadBack(exponents, passes_sign);
    angles_ =
        flow.SpreadBack(angles, [](const Operation& operation, int index) {
          return PassesValues(operation, index) ||
                 IsOneOf(operation.type, {"Div", "Einsum", "MatMul", "Mul"});
        });
    Dataflow::Seeds<bool> subtracted;
    for (const Operation& operation : flow.operations()) {
      if (operation.type == "Sub" && signed_.contains(operation.Output())) {
        subtracted.emplace_back(operation.Input(1), true);
      }
    }
    subtracted_ = flow.SpreadBack(subtracted, PassesValues);
  }

  bool IsSettingSource(absl::string_view value) const {
    return settings_.contains(value);
  }
  // Its sign may decide that of the argument of a logarithm, a root or a
  // division.
  bool NeedsItsSign(absl::string_view value) const {
    return signed_.contains(value);
  }
  // It is subtracted within such an argument, so its size counts too.
  bool IsSubtracted(absl::string_view value) const {
    return subtracted_.contains(value);
  }
  bool IsInExponent(absl::string_view value) const {
    return exponents_.contains(value);
  }
  bool IsInAngle(absl::string_view value) const {
    return angles_.contains(value);
  }

 private:
  bool DependsOnSign(const Operation& operation, int index) const {
    if (operation.type == "Div") return index == 1;
    if (operation.type != "Pow")
      return IsOneOf(operation.type, {"Log", "Reciprocal", "Sqrt"});
    const double exponent =
        facts_.OnlyNumberOf(operation.Input(1)).value_or(-1);
    return index == 0 && (exponent < 0 || exponent != std::trunc(exponent));
  }

  // Whether the output is 0 or more, whatever the inputs are.
  bool FixesSign(const Operation& operation) const {
    if (operation.type == "Mul")
      return operation.Input(0) == operation.Input(1);
    if (operation.type == "Pow") {
      return std::fmod(facts_.OnlyNumberOf(operation.Input(1)).value_or(1),
                       2) == 0;
    }
    return IsOneOf(operation.type, {"Abs", "Exp", "HardSigmoid", "ReduceL1",
                                    "ReduceL2", "ReduceSumSquare", "Relu",
                                    "Sigmoid", "Softmax", "Softplus"});
  }

  const GraphFacts& facts_;
  Dataflow::Marks<bool> settings_;
  Dataflow::Marks<bool> signed_;
  Dataflow::Marks<bool> subtracted_;
  Dataflow::Marks<bool> exponents_;
  Dataflow::Marks<bool> angles_;
};

// Gives each candidate its role and fan-in. A residual stream sums the outputs
// of all its branches, so the last matrix of each has the terms of them all.
void StateUses(const GraphFacts& facts, std::vector<Candidate>& candidates) {
  const Dataflow::Marks<const Operation*> branches = ResidualBranches(facts);
  const auto sum_after = [&](const WeightUse& use) -> const Operation* {
    if (use.role != InputRole::kWeight) return nullptr;
    const auto found = branches.find(use.operation->Output());
    return found == branches.end() ? nullptr : found->second;
  };
  absl::flat_hash_set<const Operation*> sums;
  absl::flat_hash_set<absl::string_view> single_outputs;
  int64_t tied_width = 0;
  for (const Candidate& candidate : candidates) {
    if (candidate.use.is_looked_up && candidate.use.fan_in > 0)
      tied_width = candidate.use.fan_in;
    if (const Operation* sum = sum_after(candidate.use)) sums.insert(sum);
    if (candidate.use.role == InputRole::kWeight &&
        candidate.use.fan_in == CountOf(candidate)) {
      single_outputs.insert(candidate.use.operation->Output());
    }
  }
  for (Candidate& candidate : candidates) {
    WeightUse& use = candidate.use;
    if (sum_after(use) != nullptr) {
      use.fan_in =
          ElementCount({use.fan_in, std::ssize(sums)}).value_or(use.fan_in);
    }
    // A table of tokens that is the head too has small values, which a table of
    // positions must not drown.
    const Shape& shape = candidate.weight.info.shape;
    if (use.role == InputRole::kEmbedding && tied_width > 0 && !shape.empty() &&
        shape.back() == tied_width) {
      use.role = InputRole::kWeight;
      use.fan_in = tied_width;
    }
    // One number is a bias, and no setting, if its layer has one output.
    if (use.in_arithmetic && use.operation->type == "Add" && !shape.empty() &&
        (single_outputs.contains(use.operation->Input(0)) ||
         single_outputs.contains(use.operation->Input(1)))) {
      use.in_arithmetic = false;
    }
    candidate.weight.advice.mutable_use()->set_role(PlanRoleOf(use.role));
    candidate.weight.advice.mutable_use()->set_fan_in(use.fan_in);
  }
}

// Integers and bools stay as they are, unless they turn out to be quantised.
void AdviseOnIntegers(const Needs& needs, Candidate& candidate) {
  const bool may_be_codes = InfoOf(candidate.weight.info.dtype).is_integer() &&
                            CountOf(candidate) > kLargestPlainSetting &&
                            !needs.IsSettingSource(candidate.stored.value) &&
                            (candidate.weight.info.dtype != v1::INT64 ||
                             candidate.use.role == InputRole::kWeight);
  candidate.Keep(may_be_codes ? Kept::kUnknownCodes : Kept::kNothingToSay);
}

void AdviseOnFloats(const GraphFacts& facts, const Needs& needs,
                    Candidate& candidate) {
  const std::string& value = candidate.stored.value;
  const WeightUse& use = candidate.use;
  const bool is_parameter = use.role != InputRole::kData && !use.in_arithmetic;
  if (use.role == InputRole::kRotaryTable) return candidate.Keep(Kept::kTable);
  // An epsilon, a temperature, a term of GELU.
  if (CountOf(candidate) <= 1 && !is_parameter)
    return candidate.Keep(Kept::kNothingToSay);
  if (needs.IsSettingSource(value)) {
    const bool large =
        is_parameter || CountOf(candidate) > kLargestPlainSetting;
    return candidate.Keep(large ? Kept::kLargeSetting : Kept::kNothingToSay);
  }

  const Elements elements = facts.Sample(*candidate.stored.proto);
  const auto is_whole = [](double x) { return x == std::trunc(x); };
  const auto is_hiding = [](double x) { return x == 0 || x <= -1e4; };
  if (IsWaveTable(elements, candidate.weight.info.shape) ||
      (needs.IsInAngle(value) && IsMonotonic(elements)) ||
      (IsMaskTable(elements) &&
       (!is_parameter || AllAre(elements, is_hiding))) ||
      (candidate.stored.is_constant_node && !is_parameter &&
       (IsOneNumber(elements) || AllAre(elements, is_whole)))) {
    return candidate.Keep(Kept::kTable);
  }
  // The old values tell which sign is needed: one with both signs needs
  // neither.
  if (needs.IsSubtracted(value)) return candidate.Keep(Kept::kSubtracted);
  if (needs.NeedsItsSign(value) &&
      AllAre(elements, [](double x) { return x >= 0; })) {
    candidate.weight.advice.mutable_use()->set_positive(true);
  } else if ((needs.NeedsItsSign(value) || needs.IsInExponent(value)) &&
             CountOf(candidate) > 1 &&
             AllAre(elements, [](double x) { return x < 0; })) {
    *candidate.weight.advice.mutable_fill()->mutable_spec() =
        IntervalSpec(-1.1, -0.9);
  }
}

std::string ExplanationOf(const Candidate& candidate) {
  switch (candidate.kept) {
    case Kept::kNothingToSay:
      break;
    case Kept::kTable:
      return "taken for masks, positions or frequencies, which are not "
             "learned, and kept";
    case Kept::kLargeSetting:
      return "kept, since an operator's setting depends on them, but perhaps "
             "learned";
    case Kept::kSubtracted:
      return "kept, since they are subtracted under a root, a logarithm or a "
             "division, but perhaps learned";
    case Kept::kUnknownCodes: {
      const Operation* reader = candidate.use.operation;
      return absl::StrCat(
          "kept, but perhaps learned: integers in no known scheme of "
          "quantisation",
          reader == nullptr || reader->node == nullptr
              ? ""
              : ", read by " + Quote(reader->node->op_type()));
    }
    case Kept::kCalibration:
      return "kept: the calibration of values whose range does not follow from "
             "the weights";
    case Kept::kSharedQuantization:
      return "kept: scales or zero points that serve several tensors";
    case Kept::kDType:
      return "kept, but perhaps learned: no strategy fills their dtype";
  }
  const bool guess =
      candidate.use.fan_in_is_guess && !candidate.weight.advice.keep();
  return guess ? "their fan-in is a guess, since the model computes their shape"
               : "";
}

// Things that share an explanation, which become one note.
class NoteGroups {
 public:
  void Add(const std::string& explanation, absl::string_view name,
           int64_t bytes) {
    constexpr int kMostNames = 4;
    Group& group = groups_[explanation];
    if (++group.count <= kMostNames) {
      absl::StrAppend(&group.names, group.count > 1 ? ", " : "", Quote(name));
    } else if (group.count == kMostNames + 1) {
      group.names += ", ...";
    }
    group.bytes += bytes;
  }

  void AppendTo(Notes& notes) const {
    for (const auto& [explanation, group] : groups_) {
      notes.push_back(absl::StrCat(
          group.count, group.count == 1 ? " tensor (" : " tensors (",
          group.names, "; ", group.bytes, " bytes): ", explanation));
    }
  }

 private:
  struct Group {
    int64_t count = 0;
    uint64_t bytes = 0;
    std::string names;
  };
  std::map<std::string, Group> groups_;
};

// Classical models, such as trees, hold what they learned in attributes.
void NoteAttributes(const Dataflow& flow, NoteGroups& notes) {
  for (const Operation& operation : flow.operations()) {
    if (operation.node == nullptr) continue;
    const onnx::NodeProto& node = *operation.node;
    const bool constant = node.op_type() == "Constant";
    const bool may_learn = constant || operation.type.empty();
    for (const onnx::AttributeProto& attribute : node.attribute()) {
      const bool holds_tensor = attribute.has_sparse_tensor() ||
                                attribute.tensors_size() > 0 ||
                                (attribute.has_t() && !constant);
      if (!may_learn || (attribute.floats_size() <= 1 && !holds_tensor))
        continue;
      notes.Add(absl::StrCat("kept, but perhaps learned: attributes of ",
                             Quote(node.op_type())),
                constant ? operation.Output() : attribute.name(),
                static_cast<int64_t>(attribute.ByteSizeLong()));
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<OnnxWeight>> RealisticWeightsOf(
    onnx::ModelProto& model, const std::optional<std::string>& path,
    const v1::ModelPlan& plan, Notes& notes) {
  const GraphFacts facts(model, path);
  std::vector<Candidate> candidates;
  WeightNames names;
  for (const StoredTensor& tensor : facts.stored()) {
    if (tensor.value.empty()) continue;
    absl::StatusOr<TensorInfo> info = OnnxTensorInfo(*tensor.proto);
    TW_RETURN_IF_ERROR(InTensor(tensor.value, info.status()));
    info->name = names.For(tensor.value);
    candidates.push_back({tensor,
                          {tensor.proto, *info, InputRole::kData},
                          TraceUse(facts, tensor.value, info->shape)});
  }
  StateUses(facts, candidates);
  const Needs needs(facts);
  for (Candidate& candidate : candidates) {
    const DTypeInfo* type = FindDType(candidate.weight.info.dtype);
    if (type == nullptr || !type->is_real()) {
      candidate.Keep(Kept::kDType);
    } else if (type->is_float()) {
      AdviseOnFloats(facts, needs, candidate);
    } else {
      AdviseOnIntegers(needs, candidate);
    }
  }
  AdviseOnQuantized(facts, plan, candidates);

  std::vector<OnnxWeight> weights;
  for (Candidate& candidate : candidates) {
    const TensorInfo& info = candidate.weight.info;
    candidate.weight.caveat = ExplanationOf(candidate);
    // Exporters write each axis and extent as a Constant node.
    const bool is_plumbing =
        candidate.stored.is_constant_node && candidate.weight.caveat.empty() &&
        !candidate.is_quantized_part && !InfoOf(info.dtype).is_float();
    if (!is_plumbing) weights.push_back(std::move(candidate.weight));
  }
  NoteGroups groups;
  NoteAttributes(facts.flow(), groups);
  groups.AppendTo(notes);
  return weights;
}

void AddNotesOnWeights(const std::vector<OnnxWeight>& weights,
                       const std::vector<v1::PlannedTensor>& plan,
                       Notes& notes) {
  NoteGroups groups;
  for (size_t i = 0; i < weights.size(); ++i) {
    const OnnxWeight& weight = weights[i];
    if (weight.caveat.empty() || plan[i].basis() == v1::PlannedTensor::RULE)
      continue;
    groups.Add(
        weight.caveat, weight.info.name,
        PackedSizeOf(weight.info).value_or(weight.proto->ByteSizeLong()));
  }
  groups.AppendTo(notes);
}

}  // namespace tensorwell
