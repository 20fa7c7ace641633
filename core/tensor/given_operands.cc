#include "core/tensor/given_operands.h"

#include <google/protobuf/descriptor.h>

#include "absl/strings/str_cat.h"
#include "core/tensor/operand_field.h"

namespace tensorwell {
namespace {

void CollectGivenOperands(google::protobuf::Message& message,
                          const std::string& path,
                          std::vector<GivenOperand>& found) {
  if (auto* operand = dynamic_cast<v1::Operand*>(&message);
      operand != nullptr && operand->has_tensor()) {
    return found.push_back({path, operand->mutable_tensor(), operand});
  }
  const auto below = [&path](absl::string_view name) {
    return absl::StrCat(path, path.empty() ? "" : ".", name);
  };
  if (auto* spec = dynamic_cast<v1::TensorSpec*>(&message)) {
    if (const auto field = OperandField::WindowedIn(*spec)) {
      auto& params = *MutableStrategyParams(*spec);
      if (field->tensor(params) != nullptr && !field->window_offset(params)) {
        found.push_back(
            {below(field->name()), &field->mutable_tensor(params), nullptr});
      }
    }
  }
  const auto& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      CollectGivenOperands(*reflection.MutableMessage(&message, field),
                           below(field->name()), found);
      continue;
    }
    for (int k = 0; k < reflection.FieldSize(message, field); ++k) {
      CollectGivenOperands(
          *reflection.MutableRepeatedMessage(&message, field, k),
          below(absl::StrCat(field->name(), "[", k, "]")), found);
    }
  }
}

}  // namespace

std::vector<GivenOperand> GivenOperandsIn(google::protobuf::Message& message) {
  std::vector<GivenOperand> found;
  CollectGivenOperands(message, "", found);
  return found;
}

}  // namespace tensorwell
