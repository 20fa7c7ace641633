#include "client/cpp/parse.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/json/strict_json.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/parse_number.h"

namespace tensorwell {
namespace {

absl::Status ParseAxis(absl::string_view text, v1::AxisSlice& axis) {
  if (text == "...") {
    axis.set_ellipsis(true);
    return absl::OkStatus();
  }
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ':');
  if (text.empty() || parts.size() > 3) {
    return Invalid(Quote(text), " is not an index, start:stop:step or ...");
  }
  if (parts.size() == 1) {
    TW_ASSIGN_OR_RETURN(const int64_t index, ParseInt64(text));
    axis.set_index(index);
    return absl::OkStatus();
  }
  constexpr void (v1::AxisSlice::*kSetters[])(int64_t) = {
      &v1::AxisSlice::set_start, &v1::AxisSlice::set_stop,
      &v1::AxisSlice::set_step};
  for (size_t i = 0; i < parts.size(); ++i) {
    if (absl::StripAsciiWhitespace(parts[i]).empty()) continue;
    TW_ASSIGN_OR_RETURN(const int64_t value, ParseInt64(parts[i]));
    (axis.*kSetters[i])(value);
  }
  return absl::OkStatus();
}

const google::protobuf::FieldDescriptor* FindJsonField(
    const google::protobuf::Descriptor& type, const std::string& key) {
  const auto* field = type.FindFieldByName(key);
  return field != nullptr ? field : type.FindFieldByCamelcaseName(key);
}

// Turns "low-rank" into "LOW_RANK", which only some releases of Protocol
// Buffers would do. `json` stands for a message of `type`, or a list of them.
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
    const std::string name = absl::StrReplaceAll(
        absl::AsciiStrToUpper(value.get<std::string>()), {{"-", "_"}});
    if (field->enum_type()->FindValueByName(name) != nullptr) value = name;
  }
}

absl::Status NotASpec(absl::string_view cause) {
  return Invalid("not a spec (", cause.substr(0, 300), "); one looks like ",
                 R"({"shape": [2, 3], "normal": {"std": 2}})");
}

}  // namespace

absl::StatusOr<v1::TensorSpec> ParseSpec(absl::string_view json) {
  // Protocol Buffers would join repeated lists, and read -0 as 0.
  absl::StatusOr<nlohmann::json> strict = ParseStrictJson(json);
  if (!strict.ok()) return NotASpec(strict.status().message());
  CapitaliseEnums(*v1::TensorSpec::descriptor(), *strict);
  v1::TensorSpec spec;
  const auto status =
      google::protobuf::util::JsonStringToMessage(strict->dump(), &spec);
  if (status.ok()) return spec;
  const std::string message(status.message());
  // Later lines repeat the input.
  const absl::string_view cause = *absl::StrSplit(message, '\n').begin();
  return NotASpec(absl::StripPrefix(cause, ": "));
}

absl::StatusOr<AxisSlices> ParseSlice(absl::string_view index) {
  index = absl::StripAsciiWhitespace(index);
  if (absl::StartsWith(index, "[") && absl::EndsWith(index, "]")) {
    index = absl::StripAsciiWhitespace(index.substr(1, index.size() - 2));
  }
  AxisSlices slices;
  if (index.empty()) return slices;
  for (const absl::string_view entry :
       absl::StrSplit(absl::StripSuffix(index, ","), ',')) {
    TW_RETURN_IF_ERROR(
        ParseAxis(absl::StripAsciiWhitespace(entry), *slices.Add()));
  }
  return slices;
}

}  // namespace tensorwell
