#include "core/tensor/known_fields.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>
#include <string>

#include "core/base/status.h"
#include "core/base/version.h"

namespace tensorwell {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

struct Unknown {
  std::string what;
  std::string path;  // From the message searched, each step led by a dot.
};

std::optional<Unknown> FindUnknown(const Message& message,
                                   const Descriptor& type);

// `index` is ignored unless the field is repeated.
std::optional<Unknown> FindUnknownIn(const Message& message,
                                     const Reflection& reflection,
                                     const FieldDescriptor* field, int index) {
  if (const Descriptor* type = field->message_type()) {
    return FindUnknown(
        field->is_repeated()
            ? reflection.GetRepeatedMessage(message, field, index)
            : reflection.GetMessage(message, field),
        *type);
  }
  const int number =
      field->is_repeated()
          ? reflection.GetRepeatedEnumValue(message, field, index)
          : reflection.GetEnumValue(message, field);
  if (field->enum_type()->FindValueByNumber(number) != nullptr) return {};
  return Unknown{absl::StrCat("value ", number), ""};
}

// Every request comes this way, and each use of reflection takes a share of a
// small fill's time. So it asks only of messages and enums, and does not use
// ListFields.
std::optional<Unknown> FindUnknown(const Message& message,
                                   const Descriptor& type) {
  const Reflection& reflection = *message.GetReflection();
  if (const auto& unknown = reflection.GetUnknownFields(message);
      !unknown.empty()) {
    return Unknown{absl::StrCat("field number ", unknown.field(0).number()),
                   ""};
  }
  for (int next = 0; next < type.field_count();) {
    const FieldDescriptor* field = type.field(next);
    const auto* oneof = field->real_containing_oneof();
    next += oneof != nullptr ? oneof->field_count() : 1;  // They are adjacent.
    if (oneof != nullptr) {
      field = reflection.GetOneofFieldDescriptor(message, oneof);
      if (field == nullptr) continue;
    }
    const FieldDescriptor::CppType kind = field->cpp_type();
    const bool is_enum = kind == FieldDescriptor::CPPTYPE_ENUM;
    if (!is_enum && kind != FieldDescriptor::CPPTYPE_MESSAGE) continue;
    // An absent enum reads as 0, which is known.
    const int size = field->is_repeated() ? reflection.FieldSize(message, field)
                     : is_enum || oneof != nullptr
                         ? 1
                         : reflection.HasField(message, field);
    for (int i = 0; i < size; ++i) {
      if (auto found = FindUnknownIn(message, reflection, field, i)) {
        found->path = absl::StrCat(
            ".", field->name(),
            field->is_repeated() ? absl::StrCat("[", i, "]") : "", found->path);
        return found;
      }
    }
  }
  return {};
}

}  // namespace

absl::Status CheckKnownFields(const Message& message) {
  const std::optional<Unknown> unknown =
      FindUnknown(message, *message.GetDescriptor());
  if (!unknown) return absl::OkStatus();
  return Invalid(unknown->what, " of ", message.GetDescriptor()->name(),
                 unknown->path, " is unknown to Tensorwell ", Version(),
                 "; upgrade the server or leave it out");
}

}  // namespace tensorwell
