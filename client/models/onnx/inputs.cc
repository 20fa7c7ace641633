#include "client/models/onnx/inputs.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/models/model.h"
#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/input_shapes.h"
#include "client/models/onnx/model_proto.h"
#include "client/models/onnx/operator_table.h"
#include "core/base/status.h"
#include "core/tensor/number.h"

namespace tensorwell {
namespace {

using Shapes = Dataflow::Marks<Shape>;

// What an operator asks of a value.
struct Demand {
  InputRole role;
  absl::string_view op_type;
  int64_t table_size = kOpenExtent;  // For ids.
};

// The shapes that follow from the model without shape inference.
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

Dataflow::Marks<Demand> DemandsOf(const Dataflow& flow, const Shapes& shapes) {
  Dataflow::Seeds<Demand> seeds;
  for (const Operation& operation : flow.operations()) {
    for (int i = 0; i < std::ssize(operation.inputs); ++i) {
      const InputUse use = UseOfInput(operation.type, i);
      if (use.role == InputRole::kData || IsParameter(use.role)) continue;
      Demand demand{use.role, operation.type};
      if (IsIds(use.role))
        demand.table_size = TableSize(operation, i, use, shapes);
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
  return flow.SpreadBack(seeds, [](const Operation& operation, int index) {
    return ForwardsValues(operation.type, index);
  });
}

v1::TensorSpec Constant(double value) {
  v1::TensorSpec spec;
  spec.mutable_constant()->set_value(value);
  return spec;
}

v1::TensorSpec Uniform(int64_t low, int64_t high) {
  v1::TensorSpec spec;
  SetNumber(*spec.mutable_uniform(), "low", Number::Exact(low));
  SetNumber(*spec.mutable_uniform(), "high", Number::Exact(high));
  return spec;
}

// A strategy without which the model might not run. Where none is certain, it
// says so in `doubt`.
std::optional<v1::TensorSpec> Required(const Demand& demand,
                                       const DTypeInfo& type,
                                       std::string& doubt) {
  if (IsIds(demand.role)) {
    if (demand.table_size > 0) return Uniform(0, demand.table_size);
    doubt = absl::StrCat("is 0 throughout, since the size of the table that ",
                         demand.op_type, " reads is not declared");
    return Constant(0);
  }
  if (demand.role == InputRole::kSettingZero) return Constant(0);
  if (demand.role == InputRole::kSettingAxes && type.size > 1) {
    v1::TensorSpec spec;
    spec.mutable_range();
    return spec;
  }
  if (demand.role == InputRole::kSetting) {
    doubt = absl::StrCat("is a setting of ", demand.op_type,
                         ", which may refuse the 1 that it was given");
  }
  if (IsSetting(demand.role)) return Constant(1);
  return std::nullopt;
}

// A strategy for an integer or bool input, where the plan's would not serve.
std::optional<v1::TensorSpec> Preferred(const TensorInfo& input, bool divides,
                                        bool plan_has_integers) {
  const DTypeInfo& type = InfoOf(input.dtype);
  const bool is_bool = type.kind == DTypeInfo::kBool;
  if (type.is_float() || (plan_has_integers && !is_bool)) return std::nullopt;
  if (absl::StrContains(absl::AsciiStrToLower(input.name), "mask")) {
    return Constant(1);
  }
  if (divides) return Uniform(1, 10);
  // Bytes are pixels or quantised values; wider integers may be ids of some
  // kind.
  return type.size == 1 ? v1::TensorSpec() : Uniform(0, 2);
}

}  // namespace

absl::StatusOr<InputDoubts> AddOnnxInputs(ByteSource& source,
                                          const InputExtents& extents,
                                          v1::ModelPlan& plan) {
  TW_ASSIGN_OR_RETURN(onnx::ModelProto model, ParseOnnxModel(source));
  TW_ASSIGN_OR_RETURN(const auto inputs, InputsOf(model.graph(), extents));
  const Dataflow flow(model);
  const auto demands =
      DemandsOf(flow, KnownShapes(model, flow, inputs, extents));
  // An initializer with no strategy is the default distribution.
  if (!plan.has_all()) plan.mutable_floats();

  InputDoubts doubts;
  for (const TensorInfo& input : inputs) {
    v1::ModelTensor& tensor = AddTensor(input, plan);
    if (input.dtype == v1::DTYPE_UNSPECIFIED) continue;
    const auto found = demands.find(input.name);
    const Demand demand =
        found == demands.end() ? Demand{InputRole::kData, ""} : found->second;
    std::string doubt;
    std::optional<v1::TensorSpec> spec =
        Required(demand, InfoOf(input.dtype), doubt);
    if (!spec) {
      spec = Preferred(input, demand.role == InputRole::kDivisor,
                       plan.has_integers() || plan.has_all());
    }
    if (spec) *tensor.mutable_fill()->mutable_spec() = *spec;
    if (!doubt.empty()) doubts[input.name] = doubt;
  }
  return doubts;
}

}  // namespace tensorwell
