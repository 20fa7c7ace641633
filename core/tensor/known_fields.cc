#include "core/tensor/known_fields.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/unknown_field_set.h>

#include <optional>
#include <string>

#include "core/base/status.h"
#include "core/base/version.h"

namespace tensorwell {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

struct Unknown {
  std::string what;
  std::string path;  // From the message searched, each step led by a dot.
};

std::optional<Unknown> FindUnknown(const Message& message);

// `index` is ignored unless the field is repeated.
std::optional<Unknown> FindUnknownIn(const Message& message,
                                     const FieldDescriptor* field, int index) {
  const auto* reflection = message.GetReflection();
  if (field->message_type() != nullptr) {
    return FindUnknown(
        field->is_repeated()
            ? reflection->GetRepeatedMessage(message, field, index)
            : reflection->GetMessage(message, field));
  }
  const int number =
      field->is_repeated()
          ? reflection->GetRepeatedEnumValue(message, field, index)
          : reflection->GetEnumValue(message, field);
  if (field->enum_type()->FindValueByNumber(number) != nullptr) return {};
  return Unknown{absl::StrCat("value ", number), ""};
}

std::optional<Unknown> FindUnknown(const Message& message) {
  const auto* reflection = message.GetReflection();
  if (const auto& unknown = reflection->GetUnknownFields(message);
      !unknown.empty()) {
    return Unknown{absl::StrCat("field number ", unknown.field(0).number()),
                   ""};
  }
  // Every request comes this way, and ListFields would take much of the time
  // that a small fill has.
  const auto& type = *message.GetDescriptor();
  for (int next = 0; next < type.field_count();) {
    const FieldDescriptor* field = type.field(next);
    if (const auto* oneof = field->containing_oneof()) {
      next += oneof->field_count();  // They are declared one after another.
      field = reflection->GetOneofFieldDescriptor(message, oneof);
    } else {
      ++next;
    }
    if (field == nullptr ||
        (field->cpp_type() != FieldDescriptor::CPPTYPE_MESSAGE &&
         field->cpp_type() != FieldDescriptor::CPPTYPE_ENUM)) {
      continue;
    }
    const int size = field->is_repeated()
                         ? reflection->FieldSize(message, field)
                         : reflection->HasField(message, field);
    for (int i = 0; i < size; ++i) {
      if (std::optional<Unknown> found = FindUnknownIn(message, field, i)) {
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
  const std::optional<Unknown> unknown = FindUnknown(message);
  if (!unknown) return absl::OkStatus();
  return Invalid(unknown->what, " of ", message.GetDescriptor()->name(),
                 unknown->path, " is unknown to Tensorwell ", Version(),
                 "; upgrade the server or leave it out");
}

}  // namespace tensorwell
