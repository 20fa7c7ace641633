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

// Specs that lie deeper are left out, to keep the line short.
constexpr int kDeepestShown = 3;

std::string SummarizeSpec(const v1::TensorSpec& spec, int depth);

std::string ShowList(const Message& params, const FieldDescriptor* field) {
  const auto* reflection = params.GetReflection();
  const int size = reflection->FieldSize(params, field);
  if (field->cpp_type() != FieldDescriptor::CPPTYPE_INT64 || size > kMaxRank) {
    return absl::StrCat("[", size, " values]");
  }
  Shape items(size);
  for (int k = 0; k < size; ++k)
    items[k] = reflection->GetRepeatedInt64(params, field, k);
  return FormatShape(items);
}

std::string ShowValue(const Message& params, const FieldDescriptor* field,
                      int depth) {
  const auto* reflection = params.GetReflection();
  if (field->is_repeated()) return ShowList(params, field);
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
    return source != nullptr ? ShowValue(operand, source, depth) : "<>";
  }
  if (field->message_type() == v1::TensorSpec::descriptor()) {
    if (depth == kDeepestShown) return "<...>";
    return absl::StrCat(
        "<",
        SummarizeSpec(static_cast<const v1::TensorSpec&>(operand), depth + 1),
        ">");
  }
  return absl::StrCat(
      "<tensor ", FormatShape(static_cast<const v1::Tensor&>(operand).shape()),
      ">");
}

// "normal(mean=0, std=1)".
std::string ShowCall(absl::string_view name, const Message& params, int depth) {
  std::vector<const FieldDescriptor*> fields;
  params.GetReflection()->ListFields(params, &fields);
  std::vector<std::string> arguments;
  arguments.reserve(fields.size());
  for (const FieldDescriptor* field : fields) {
    arguments.push_back(
        absl::StrCat(field->name(), "=", ShowValue(params, field, depth)));
  }
  return absl::StrCat(name, "(", absl::StrJoin(arguments, ", "), ")");
}

std::string SummarizeSpec(const v1::TensorSpec& spec, int depth) {
  const FieldDescriptor* strategy =
      spec.GetDescriptor()->FindFieldByNumber(spec.strategy_case());
  std::string text = absl::StrCat(
      InfoOf(spec.dtype()).name, FormatShape(spec.shape()), " ",
      ShowCall(strategy->name(),
               spec.GetReflection()->GetMessage(spec, strategy), depth));
  if (spec.has_specials()) {
    absl::StrAppend(&text, " with ",
                    ShowCall("specials", spec.specials(), depth));
  }
  absl::StrAppend(&text, ", seed ", spec.seed());
  if (!spec.name().empty())
    absl::StrAppend(&text, ", name ", Quote(spec.name()));
  return text;
}

}  // namespace

std::string CompiledSpec::Summary() const { return SummarizeSpec(resolved, 1); }

}  // namespace tensorwell
