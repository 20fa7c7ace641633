#include "client/cli/message_flags.h"

#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/proto_comments.h"
#include "client/cli/values.h"
#include "client/json/strict_json.h"
#include "core/base/text.h"
#include "core/tensor/dtype.h"

namespace tensorwell::cli {
namespace {

using google::protobuf::EnumDescriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

std::string FlagOf(const FieldDescriptor& field) {
  return "--" + KebabCase(field.name());
}

bool IsTwin(const FieldDescriptor& field) {
  return absl::EndsWith(field.name(), "_int") ||
         absl::EndsWith(field.name(), "_uint");
}

// What the help calls a field's value; null if the field gets no flag.
const char* ValueName(const FieldDescriptor& field) {
  if (IsTwin(field)) return nullptr;
  if (field.is_repeated()) {
    return field.cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE  ? "X,..."
           : field.cpp_type() == FieldDescriptor::CPPTYPE_INT64 ? "N,..."
                                                                : nullptr;
  }
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return "X";
    case FieldDescriptor::CPPTYPE_INT64:
    case FieldDescriptor::CPPTYPE_UINT64:
      return "N";
    case FieldDescriptor::CPPTYPE_ENUM:
      return "NAME";
    case FieldDescriptor::CPPTYPE_STRING:
      return "TEXT";
    case FieldDescriptor::CPPTYPE_BOOL:
      return "";
    default:
      return nullptr;
  }
}

// Value 0 of every enum stands for "not given".
std::vector<std::string> ChoicesOf(const EnumDescriptor& type) {
  std::vector<std::string> names;
  for (int i = 1; i < type.value_count(); ++i) {
    const DTypeInfo* dtype = &type == v1::DType_descriptor()
                                 ? FindDType(type.value(i)->number())
                                 : nullptr;
    names.push_back(dtype != nullptr ? std::string(dtype->name)
                                     : KebabCase(type.value(i)->name()));
  }
  return names;
}

absl::StatusOr<int> ParseEnum(const EnumDescriptor& type,
                              absl::string_view text) {
  if (&type == v1::DType_descriptor()) return ParseDType(text);
  for (int i = 1; i < type.value_count(); ++i) {
    if (KebabCase(type.value(i)->name()) == KebabCase(text)) {
      return type.value(i)->number();
    }
  }
  return Invalid(Quote(text), " is not one of ",
                 absl::StrJoin(ChoicesOf(type), ", "));
}

// A field's comment, with enum values and other fields spelt as they are typed.
std::string HelpOf(const FieldDescriptor& field) {
  std::map<std::string, std::string> spellings;
  const auto& type = *field.containing_type();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& other = *type.field(i);
    spellings[absl::StrCat("`", other.name(), "`")] = FlagOf(other);
    if (other.enum_type() == nullptr) continue;
    const std::vector<std::string> choices = ChoicesOf(*other.enum_type());
    for (int j = 1; j < other.enum_type()->value_count(); ++j) {
      spellings[std::string(other.enum_type()->value(j)->name())] =
          choices[j - 1];
    }
  }
  std::string help = absl::StrReplaceAll(CommentOf(field), spellings);
  // A field's comment says which dtypes suit it.
  if (field.enum_type() != nullptr &&
      field.enum_type() != v1::DType_descriptor()) {
    absl::StrAppend(&help, " One of ",
                    absl::StrJoin(ChoicesOf(*field.enum_type()), ", "), ".");
  }
  return help;
}

absl::Status SetList(const FieldDescriptor& field, absl::string_view text,
                     Message& message) {
  message.GetReflection()->ClearField(&message, &field);
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    TW_ASSIGN_OR_RETURN(const Shape integers, ParseShape(text));
    for (const int64_t value : integers)
      message.GetReflection()->AddInt64(&message, &field, value);
    return absl::OkStatus();
  }
  TW_ASSIGN_OR_RETURN(const auto items, SplitList(text));
  for (const absl::string_view item : items) {
    TW_ASSIGN_OR_RETURN(const Number number, ParseNumber(item));
    message.GetReflection()->AddDouble(&message, &field, number.real());
  }
  return absl::OkStatus();
}

absl::Status SetField(const FieldDescriptor& field, absl::string_view text,
                      Message& message) {
  if (field.is_repeated()) return SetList(field, text, message);
  const auto& reflection = *message.GetReflection();
  if (field.cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
    TW_ASSIGN_OR_RETURN(const Number number, ParseNumber(text));
    SetNumber(message, std::string(field.name()), number);
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    TW_ASSIGN_OR_RETURN(const int64_t value, ParseInt64(text));
    reflection.SetInt64(&message, &field, value);
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_UINT64) {
    TW_ASSIGN_OR_RETURN(const uint64_t value, ParseUint64(text));
    reflection.SetUInt64(&message, &field, value);
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_ENUM) {
    TW_ASSIGN_OR_RETURN(const int value, ParseEnum(*field.enum_type(), text));
    reflection.SetEnumValue(&message, &field, value);
  } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    TW_RETURN_IF_ERROR(CheckUtf8("the text", std::string(text)));
    reflection.SetString(&message, &field, std::string(text));
  } else {
    reflection.SetBool(&message, &field, true);
  }
  return absl::OkStatus();
}

}  // namespace

std::string KebabCase(absl::string_view name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"_", "-"}});
}

std::vector<Flag> MessageFlags(const google::protobuf::Descriptor& type) {
  std::vector<Flag> flags;
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    if (const char* value = ValueName(field)) {
      flags.push_back(
          {.name = FlagOf(field), .value = value, .help = HelpOf(field)});
    }
  }
  return flags;
}

absl::Status ReadMessageFlags(const Arguments& arguments, Message& message) {
  const auto& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& field = *type.field(i);
    const std::string flag = FlagOf(field);
    if (arguments.switched_off.contains(flag)) {
      message.GetReflection()->ClearField(&message, &field);
    }
    if (ValueName(field) == nullptr || !arguments.Has(flag)) continue;
    TW_RETURN_IF_ERROR(
        InContext(flag, SetField(field, arguments.Get(flag), message)));
  }
  return absl::OkStatus();
}

}  // namespace tensorwell::cli
