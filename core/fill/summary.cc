// A resolved spec as one line of text.
#include <google/protobuf/descriptor.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/fill/compile.h"

namespace tensorwell {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

std::string SummarizeSpec(const v1::TensorSpec& spec);

std::string ShowValue(const Message& params, const FieldDescriptor* field) {
  const auto* reflection = params.GetReflection();
  if (field->is_repeated()) {
    return absl::StrCat("[", reflection->FieldSize(params, field), " values]");
  }
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return FormatDouble(reflection->GetDouble(params, field));
    case FieldDescriptor::CPPTYPE_INT64:
      return absl::StrCat(reflection->GetInt64(params, field));
    case FieldDescriptor::CPPTYPE_UINT64:
      return absl::StrCat(reflection->GetUInt64(params, field));
    case FieldDescriptor::CPPTYPE_BOOL:
      return reflection->GetBool(params, field) ? "true" : "false";
    case FieldDescriptor::CPPTYPE_ENUM:
      return absl::AsciiStrToLower(reflection->GetEnum(params, field)->name());
    default:
      break;
  }
  const Message& operand = reflection->GetMessage(params, field);
  if (field->message_type() == v1::Operand::descriptor()) {
    const auto* source = field->message_type()->FindFieldByNumber(
        static_cast<const v1::Operand&>(operand).source_case());
    return source != nullptr ? ShowValue(operand, source) : "<>";
  }
  if (field->message_type() == v1::TensorSpec::descriptor()) {
    return absl::StrCat(
        "<", SummarizeSpec(static_cast<const v1::TensorSpec&>(operand)), ">");
  }
  return absl::StrCat(
      "<tensor ", FormatShape(static_cast<const v1::Tensor&>(operand).shape()),
      ">");
}

// "normal(mean=0, std=1)".
std::string ShowCall(absl::string_view name, const Message& params) {
  std::vector<const FieldDescriptor*> fields;
  params.GetReflection()->ListFields(params, &fields);
  std::vector<std::string> arguments;
  arguments.reserve(fields.size());
  for (const FieldDescriptor* field : fields) {
    arguments.push_back(
        absl::StrCat(field->name(), "=", ShowValue(params, field)));
  }
  return absl::StrCat(name, "(", absl::StrJoin(arguments, ", "), ")");
}

std::string SummarizeSpec(const v1::TensorSpec& spec) {
  const FieldDescriptor* strategy =
      spec.GetDescriptor()->FindFieldByNumber(spec.strategy_case());
  std::string text =
      absl::StrCat(InfoOf(spec.dtype()).name, FormatShape(spec.shape()), " ",
                   ShowCall(strategy->name(),
                            spec.GetReflection()->GetMessage(spec, strategy)));
  if (spec.has_specials()) {
    absl::StrAppend(&text, " with ", ShowCall("specials", spec.specials()));
  }
  absl::StrAppend(&text, ", seed ", spec.seed());
  if (!spec.name().empty())
    absl::StrAppend(&text, ", name ", Quote(spec.name()));
  return text;
}

}  // namespace

std::string CompiledSpec::Summary() const { return SummarizeSpec(resolved); }

}  // namespace tensorwell
