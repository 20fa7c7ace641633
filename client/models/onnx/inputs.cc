#include "client/models/onnx/inputs.h"

#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/models/model.h"
#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/graph_facts.h"
#include "client/models/onnx/input_demands.h"
#include "client/models/onnx/input_shapes.h"
#include "client/models/onnx/model_proto.h"
#include "client/models/onnx/operator_table.h"
#include "client/models/onnx/realistic_inputs.h"
#include "client/models/onnx/realistic_shapes.h"
#include "client/models/onnx/signatures.h"
#include "client/models/onnx/simple_specs.h"
#include "client/models/onnx/value_shapes.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

// A strategy without which the model might not run. Where none is certain, it
// says so in `doubt`.
std::optional<v1::TensorSpec> Required(const Demand& demand,
                                       const DTypeInfo& type,
                                       std::string& doubt) {
  if (IsIds(demand.role)) {
    if (demand.table_size > 0) return IntegersSpec(0, demand.table_size);
    doubt = absl::StrCat("is 0 throughout, since the size of the table that ",
                         demand.op_type, " reads is not declared");
    return ConstantSpec(0);
  }
  if (demand.role == InputRole::kSettingZero) return ConstantSpec(0);
  if (demand.role == InputRole::kSettingAxes && type.size > 1) {
    v1::TensorSpec spec;
    spec.mutable_range();
    return spec;
  }
  if (demand.role == InputRole::kSetting) {
    doubt = absl::StrCat("is a setting of ", demand.op_type,
                         ", which may refuse the 1 that it was given");
  }
  if (IsSetting(demand.role)) return ConstantSpec(1);
  return std::nullopt;
}

// A strategy for an integer or bool input, where the plan's would not serve.
std::optional<v1::TensorSpec> Preferred(const TensorInfo& input, bool divides,
                                        bool plan_has_integers) {
  const DTypeInfo& type = InfoOf(input.dtype);
  const bool is_bool = type.kind == DTypeInfo::kBool;
  if (type.is_float() || (plan_has_integers && !is_bool)) return std::nullopt;
  if (absl::StrContains(absl::AsciiStrToLower(input.name), "mask")) {
    return ConstantSpec(1);
  }
  if (divides) return IntegersSpec(1, 10);
  // Bytes are pixels or quantised values; wider integers may be ids of some
  // kind.
  return type.size == 1 ? v1::TensorSpec() : IntegersSpec(0, 2);
}

// Adds an input to the plan, with `choice` if that has a strategy.
void AddInput(const TensorInfo& input, const Dataflow::Marks<Demand>& demands,
              InputChoice choice, v1::ModelPlan& plan, InputDoubts& doubts) {
  v1::ModelTensor& tensor = AddTensor(input, plan);
  if (input.dtype == v1::DTYPE_UNSPECIFIED) return;
  const auto found = demands.find(input.name);
  const Demand demand =
      found == demands.end() ? Demand{InputRole::kData, ""} : found->second;
  if (!choice.spec)
    choice.spec = Required(demand, InfoOf(input.dtype), choice.doubt);
  if (!choice.spec) {
    choice.spec = Preferred(input, demand.role == InputRole::kDivisor,
                            plan.has_integers() || plan.has_all());
  }
  if (choice.spec) *tensor.mutable_fill()->mutable_spec() = *choice.spec;
  if (!choice.doubt.empty()) doubts[input.name] = choice.doubt;
}

}  // namespace

absl::StatusOr<InputDoubts> AddOnnxInputs(ByteSource& source,
                                          const InputExtents& extents,
                                          v1::ModelPlan& plan) {
  TW_ASSIGN_OR_RETURN(onnx::ModelProto model, ParseOnnxModel(source));
  TW_ASSIGN_OR_RETURN(const auto inputs, InputsOf(model.graph(), extents));
  const Dataflow flow(model);
  const auto demands =
      DemandsOf(flow, KnownShapes(model, flow, inputs, extents),
                [](const Operation& operation, int index) {
                  return UseOfInput(operation.type, index);
                });
  // An initializer with no strategy is the default distribution.
  if (!plan.has_all()) plan.mutable_floats();

  InputDoubts doubts;
  for (const TensorInfo& input : inputs)
    AddInput(input, demands, {}, plan, doubts);
  return doubts;
}

absl::StatusOr<InputDoubts> AddRealisticOnnxInputs(ByteSource& source,
                                                   const InputExtents& extents,
                                                   v1::ModelPlan& plan,
                                                   Notes& notes) {
  TW_ASSIGN_OR_RETURN(onnx::ModelProto model, ParseOnnxModel(source));
  TW_ASSIGN_OR_RETURN(const ShapedInputs shaped,
                      RealisticInputsOf(model.graph(), extents, notes));
  const GraphFacts facts(model, std::nullopt);
  Shapes shapes = KnownShapes(model, facts.flow(), shaped.inputs, extents);
  InferShapes(facts, shapes);
  const auto demands = DemandsOf(facts.flow(), shapes, SignatureUse);
  const std::vector<InputChoice> choices = ChooseRealisticInputs(
      facts, shapes, demands, shaped, plan.has_floats() || plan.has_all());
  if (!plan.has_all()) plan.mutable_floats();

  InputDoubts doubts;
  for (size_t i = 0; i < choices.size(); ++i) {
    AddInput(shaped.inputs[i], demands, choices[i], plan, doubts);
  }
  return doubts;
}

}  // namespace tensorwell
