#include "core/tensor/operand_field.h"

namespace tensorwell {
namespace {

// The message in `field` of `params`, which is a T. Null if it is absent.
template <typename T>
const T* FieldAs(const google::protobuf::Message& params,
                 const google::protobuf::FieldDescriptor* field) {
  const auto& reflection = *params.GetReflection();
  if (!reflection.HasField(params, field)) return nullptr;
  return &static_cast<const T&>(reflection.GetMessage(params, field));
}

template <typename T>
T& MutableFieldAs(google::protobuf::Message& params,
                  const google::protobuf::FieldDescriptor* field) {
  return static_cast<T&>(
      *params.GetReflection()->MutableMessage(&params, field));
}

const google::protobuf::FieldDescriptor* StrategyField(
    const v1::TensorSpec& spec) {
  return v1::TensorSpec::descriptor()->FindFieldByNumber(spec.strategy_case());
}

}  // namespace

OperandField::OperandField(const google::protobuf::FieldDescriptor& field)
    : field_(&field),
      spec_(field.containing_type()->FindFieldByName(std::string(field.name()) +
                                                     "_spec")),
      offset_(field.containing_type()->FindFieldByName(
          std::string(field.name()) + "_offset")) {}

std::vector<OperandField> OperandField::AllOf(
    const google::protobuf::Descriptor& strategy) {
  std::vector<OperandField> operands;
  for (int i = 0; i < strategy.field_count(); ++i) {
    const auto* type = strategy.field(i)->message_type();
    if (type != nullptr && (type == v1::Operand::descriptor() ||
                            type == v1::Tensor::descriptor())) {
      operands.push_back(OperandField(*strategy.field(i)));
    }
  }
  return operands;
}

std::vector<OperandField> OperandField::AllIn(const Message& params) {
  std::vector<OperandField> operands;
  for (OperandField field : AllOf(*params.GetDescriptor())) {
    if (!field.is_list()) {
      operands.push_back(field);
      continue;
    }
    const int size = params.GetReflection()->FieldSize(params, field.field_);
    for (field.item_ = 0; field.item_ < size; ++field.item_) {
      operands.push_back(field);
    }
  }
  return operands;
}

std::optional<OperandField> OperandField::WindowedIn(
    const v1::TensorSpec& spec) {
  if (const auto* strategy = StrategyField(spec)) {
    for (const OperandField& field : AllOf(*strategy->message_type())) {
      if (field.takes_windows()) return field;
    }
  }
  return std::nullopt;
}

std::string OperandField::name() const {
  const std::string name(field_->name());
  return item_ < 0 ? name : name + "[" + std::to_string(item_) + "]";
}

std::string OperandField::spec_name() const {
  return spec_ != nullptr ? std::string(spec_->name()) : name();
}

OperandField OperandField::Append(Message& params) const {
  OperandField item = *this;
  item.item_ = params.GetReflection()->FieldSize(params, field_);
  params.GetReflection()->AddMessage(&params, field_);
  return item;
}

const v1::Operand* OperandField::operand(const Message& params) const {
  if (item_ < 0) return FieldAs<v1::Operand>(params, field_);
  return &static_cast<const v1::Operand&>(
      params.GetReflection()->GetRepeatedMessage(params, field_, item_));
}

v1::Operand& OperandField::mutable_operand(Message& params) const {
  if (item_ < 0) return MutableFieldAs<v1::Operand>(params, field_);
  return static_cast<v1::Operand&>(
      *params.GetReflection()->MutableRepeatedMessage(&params, field_, item_));
}

std::string OperandField::full_name() const {
  const auto& spec = *v1::TensorSpec::descriptor();
  for (int i = 0; i < spec.field_count(); ++i) {
    if (spec.field(i)->message_type() == field_->containing_type()) {
      return std::string(spec.field(i)->name()) + ": " + name();
    }
  }
  return name();
}

const v1::Tensor* OperandField::tensor(const Message& params) const {
  if (spec_ != nullptr) return FieldAs<v1::Tensor>(params, field_);
  const v1::Operand* held = operand(params);
  return held != nullptr && held->has_tensor() ? &held->tensor() : nullptr;
}

const v1::TensorSpec* OperandField::spec(const Message& params) const {
  if (spec_ != nullptr) return FieldAs<v1::TensorSpec>(params, spec_);
  const v1::Operand* held = operand(params);
  return held != nullptr && held->has_spec() ? &held->spec() : nullptr;
}

v1::Tensor& OperandField::mutable_tensor(Message& params) const {
  if (spec_ != nullptr) return MutableFieldAs<v1::Tensor>(params, field_);
  return *mutable_operand(params).mutable_tensor();
}

v1::TensorSpec& OperandField::mutable_spec(Message& params) const {
  if (spec_ != nullptr) return MutableFieldAs<v1::TensorSpec>(params, spec_);
  return *mutable_operand(params).mutable_spec();
}

std::optional<int64_t> OperandField::window_offset(
    const Message& params) const {
  const auto& reflection = *params.GetReflection();
  if (!takes_windows() || !reflection.HasField(params, offset_))
    return std::nullopt;
  return reflection.GetInt64(params, offset_);
}

void OperandField::set_window_offset(Message& params,
                                     std::optional<int64_t> offset) const {
  if (offset) {
    params.GetReflection()->SetInt64(&params, offset_, *offset);
  } else if (takes_windows()) {
    params.GetReflection()->ClearField(&params, offset_);
  }
}

const google::protobuf::Message* StrategyParams(const v1::TensorSpec& spec) {
  const auto* field = StrategyField(spec);
  return field != nullptr ? FieldAs<google::protobuf::Message>(spec, field)
                          : nullptr;
}

google::protobuf::Message* MutableStrategyParams(v1::TensorSpec& spec) {
  const auto* field = StrategyField(spec);
  return field != nullptr
             ? &MutableFieldAs<google::protobuf::Message>(spec, field)
             : nullptr;
}

}  // namespace tensorwell
