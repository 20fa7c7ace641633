#include "client/models/onnx/weights.h"

#include <string>
#include <utility>

#include "client/formats/onnx_tensor.h"
#include "client/io/errors.h"
#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/graph_facts.h"
#include "client/models/onnx/model_proto.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/planned_dtypes.h"

namespace tensorwell {
namespace {

bool NeedsPositiveInput(const Operation& operation) {
  return operation.type == "Sqrt" || operation.type == "Log" ||
         operation.type == "Reciprocal";
}

// Whether the output is positive if such inputs are, as in variance + epsilon.
bool PassesSign(const Operation& operation, int index) {
  return ForwardsValues(operation.type, index) || operation.type == "Add";
}

class Roles {
 public:
  Roles(const onnx::ModelProto& model,
        const std::vector<StoredTensor>& stored) {
    const Dataflow flow(model);
    Dataflow::Seeds<bool> settings;
    Dataflow::Seeds<InputRole> parameters;
    Dataflow::Seeds<bool> operands;
    Dataflow::Seeds<bool> addends;
    Dataflow::Seeds<bool> positives;
    for (const Operation& operation : flow.operations()) {
      const bool to_integer = CastsToInteger(operation);
      for (int i = 0; i < std::ssize(operation.inputs); ++i) {
        const std::string& value = operation.inputs[i];
        InputRole role = UseOfInput(operation.type, i).role;
        if (role == InputRole::kTransposedWeight &&
            operation.IntAttribute("transB", 0) != 0) {
          role = InputRole::kWeight;
        }
        // Shapes, axes and indices can come from a float only through a cast.
        if (IsSetting(role) || to_integer) settings.emplace_back(value, true);
        if (IsParameter(role)) parameters.emplace_back(value, role);
        if (IsArithmetic(operation.type)) operands.emplace_back(value, true);
        if (operation.type == "Add") addends.emplace_back(value, true);
        if (NeedsPositiveInput(operation)) positives.emplace_back(value, true);
      }
    }
    settings_ = SourcesOf(settings, flow, VariableValues(flow, stored));
    parameters_ = flow.SpreadBack(parameters, PassesLayout);
    operands_ = flow.SpreadBack(operands, PassesLayout);
    addends_ = flow.SpreadBack(addends, PassesLayout);
    positives_ = flow.SpreadBack(positives, PassesSign);
  }

  InputRole Of(const StoredTensor& tensor, const TensorInfo& info) const {
    const DTypeInfo* type = FindPlannedDType(info.dtype);
    if (type == nullptr || !type->is_float() ||
        settings_.contains(tensor.value)) {
      return InputRole::kSetting;
    }
    // An epsilon, a temperature, a term of GELU.
    if (info.shape.empty() && operands_.contains(tensor.value)) {
      return InputRole::kSetting;
    }
    if (const auto role = parameters_.find(tensor.value);
        role != parameters_.end()) {
      return role->second;
    }
    // A Constant node here is no weight, and stays as it is.
    if (!tensor.is_constant_node && positives_.contains(tensor.value)) {
      return InputRole::kScale;
    }
    return info.shape.size() == 1 && addends_.contains(tensor.value)
               ? InputRole::kShift
               : InputRole::kData;
  }

 private:
  Dataflow::Marks<bool> settings_;
  Dataflow::Marks<InputRole> parameters_;
  Dataflow::Marks<bool> operands_;
  Dataflow::Marks<bool> addends_;
  Dataflow::Marks<bool> positives_;
};

}  // namespace

std::string WeightNames::For(std::string value) {
  for (int uses; (uses = ++uses_[value]) > 1;) {
    absl::StrAppend(&value, "#", uses);
  }
  return value;
}

absl::StatusOr<std::vector<OnnxWeight>> WeightsOf(onnx::ModelProto& model) {
  const std::vector<StoredTensor> stored = StoredTensorsOf(model);
  const Roles roles(model, stored);
  std::vector<OnnxWeight> weights;
  WeightNames names;
  for (const StoredTensor& tensor : stored) {
    if (tensor.value.empty()) continue;
    absl::StatusOr<TensorInfo> info = OnnxTensorInfo(*tensor.proto);
    TW_RETURN_IF_ERROR(InTensor(tensor.value, info.status()));
    const InputRole role = roles.Of(tensor, *info);
    if (tensor.is_constant_node && !IsParameter(role)) continue;

    info->name = names.For(tensor.value);
    weights.push_back({tensor.proto, *std::move(info), role});
  }
  return weights;
}

}  // namespace tensorwell
