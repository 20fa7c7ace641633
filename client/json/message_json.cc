#include "client/json/message_json.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/json/strict_json.h"
#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace tensorwell {
namespace {

const google::protobuf::FieldDescriptor* FindJsonField(
    const google::protobuf::Descriptor& type, const std::string& key) {
  const auto* field = type.FindFieldByName(key);
  return field != nullptr ? field : type.FindFieldByCamelcaseName(key);
}

// Turns "low-rank" into "LOW_RANK", which only some releases of Protocol
// Buffers would do, and "bf16" into "BFLOAT16". `json` stands for a message of
// `type`, or a list of them.
void CapitaliseEnums(const google::protobuf::Descriptor& type,
                     nlohmann::json& json) {
  if (json.is_array()) {
    for (nlohmann::json& item : json) CapitaliseEnums(type, item);
  }
  if (!json.is_object()) return;
  for (const auto& member : json.items()) {
    const auto* field = FindJsonField(type, member.key());
    if (field == nullptr) continue;
    nlohmann::json& value = member.value();
    if (field->message_type() != nullptr)
      CapitaliseEnums(*field->message_type(), value);
    if (field->enum_type() == nullptr || !value.is_string()) continue;
    std::string name =
        absl::StrReplaceAll(value.get<std::string>(), {{"-", "_"}});
    if (const auto dtype = ParseDType(name); dtype.ok()) {
      name = std::string(InfoOf(*dtype).name);
    }
    absl::AsciiStrToUpper(&name);
    if (field->enum_type()->FindValueByName(name) != nullptr) value = name;
  }
}

// Later lines repeat the input.
absl::Status WithFirstLineOf(const std::string& cause) {
  const absl::string_view line = *absl::StrSplit(cause, '\n').begin();
  return Invalid(absl::StripPrefix(line, ": ").substr(0, 300));
}

}  // namespace

absl::Status ParseMessageJson(absl::string_view json,
                              google::protobuf::Message& message) {
  // Protocol Buffers would join repeated lists, and read -0 as 0.
  absl::StatusOr<nlohmann::json> strict = ParseStrictJson(json);
  if (!strict.ok())
    return WithFirstLineOf(std::string(strict.status().message()));
  CapitaliseEnums(*message.GetDescriptor(), *strict);
  const auto status =
      google::protobuf::util::JsonStringToMessage(strict->dump(), &message);
  return status.ok() ? absl::OkStatus()
                     : WithFirstLineOf(std::string(status.message()));
}

absl::StatusOr<std::string> MessageJson(
    const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status =
      google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) return WithFirstLineOf(std::string(status.message()));
  return json;
}

}  // namespace tensorwell
