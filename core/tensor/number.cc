#include "core/tensor/number.h"

#include <google/protobuf/descriptor.h>

#include <cmath>
#include <cstdint>

#include "core/base/text.h"

namespace tensorwell {

Number Number::Exact(absl::int128 value) {
  const auto size =
      static_cast<double>(absl::Int128Low64(value < 0 ? -value : value));
  return {value < 0 ? -size : size, value};
}

int Number::Compare(const Number& other) const {
  // Rounding keeps order, so only a tie needs the integers.
  if (real_ != other.real_) return real_ < other.real_ ? -1 : 1;
  if (!exact_ && !other.exact_) return 0;
  const auto tie = static_cast<absl::int128>(real_);
  const absl::int128 difference =
      exact_.value_or(tie) - other.exact_.value_or(tie);
  return static_cast<int>(difference);
}

std::string Number::ToString() const {
  return exact_ ? FormatInteger(*exact_) : FormatDouble(real_);
}

std::optional<Number> GetNumber(const google::protobuf::Message& message,
                                const std::string& name) {
  using google::protobuf::FieldDescriptor;
  const auto* reflection = message.GetReflection();
  const FieldDescriptor* field = reflection->GetOneofFieldDescriptor(
      message,
      message.GetDescriptor()->FindFieldByName(name)->containing_oneof());
  if (field == nullptr) return std::nullopt;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT64:
      return Number::Exact(reflection->GetInt64(message, field));
    case FieldDescriptor::CPPTYPE_UINT64:
      return Number::Exact(reflection->GetUInt64(message, field));
    default:
      return Number::Plain(reflection->GetDouble(message, field));
  }
}

void SetNumber(google::protobuf::Message& message, const std::string& name,
               const Number& number) {
  const auto* reflection = message.GetReflection();
  const auto* descriptor = message.GetDescriptor();
  if (const auto& exact = number.exact();
      exact && std::abs(number.real()) >= 0x1p53) {
    const bool is_signed = *exact <= INT64_MAX;
    if (const auto* twin = descriptor->FindFieldByName(
            name + (is_signed ? "_int" : "_uint"))) {
      if (is_signed) {
        reflection->SetInt64(&message, twin, static_cast<int64_t>(*exact));
      } else {
        reflection->SetUInt64(&message, twin, absl::Int128Low64(*exact));
      }
      return;
    }
  }
  reflection->SetDouble(&message, descriptor->FindFieldByName(name),
                        number.real());
}

}  // namespace tensorwell
