#include "core/plan/realistic/config.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <map>
#include <string>

#include "absl/strings/match.h"
#include "core/base/status.h"

namespace tensorwell::realistic {
namespace {

using google::protobuf::Value;

std::string WithNullForNonFinite(absl::string_view json) {
  std::string text;
  bool in_string = false;
  while (!json.empty()) {
    size_t length = in_string && json.front() == '\\' ? 2 : 1;
    absl::string_view piece = json.substr(0, length);
    if (json.front() == '"') in_string = !in_string;
    for (const absl::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !absl::StartsWith(json, word)) continue;
      length = word.size();
      piece = "null";
    }
    absl::StrAppend(&text, piece);
    json.remove_prefix(std::min(length, json.size()));
  }
  return text;
}

}  // namespace

absl::StatusOr<Config> Config::Parse(absl::string_view json) {
  if (json.empty()) return Config();
  auto object = std::make_shared<google::protobuf::Struct>();
  if (!google::protobuf::util::JsonStringToMessage(WithNullForNonFinite(json),
                                                   object.get())
           .ok()) {
    return Invalid(
        "the config is not a JSON object with distinct keys, nested 30 deep at "
        "most");
  }
  return Config(std::move(object));
}

bool Config::Has(absl::string_view key) const {
  return Member(key).kind_case() != Value::KIND_NOT_SET;
}

std::vector<absl::string_view> Config::Keys() const {
  if (object_ == nullptr) return {};
  std::vector<absl::string_view> keys;
  for (const auto& [key, value] : object_->fields()) keys.emplace_back(key);
  return keys;
}

const Value& Config::Member(absl::string_view key) const {
  if (object_ == nullptr) return Value::default_instance();
  const auto member = object_->fields().find(std::string(key));
  return member == object_->fields().end() ? Value::default_instance()
                                           : member->second;
}

std::optional<double> Config::Positive(
    std::initializer_list<const char*> keys) const {
  for (const char* key : keys) {
    const double number = Member(key).number_value();
    if (number >= 0x1p-30 && number <= 0x1p30) return number;
  }
  return std::nullopt;
}

std::optional<bool> Config::Flag(absl::string_view key) const {
  const Value& value = Member(key);
  return value.has_bool_value() ? std::optional(value.bool_value())
                                : std::nullopt;
}

absl::string_view Config::Text(absl::string_view key) const {
  const Value& value = Member(key);
  return value.list_value().values().empty()
             ? value.string_value()
             : value.list_value().values(0).string_value();
}

std::vector<absl::string_view> Config::Texts(absl::string_view key) const {
  std::vector<absl::string_view> texts;
  for (const Value& item : Member(key).list_value().values()) {
    if (item.has_string_value()) texts.emplace_back(item.string_value());
    for (const Value& inner : item.list_value().values()) {
      if (inner.has_string_value()) texts.emplace_back(inner.string_value());
    }
  }
  return texts;
}

Config Config::Child(absl::string_view key) const {
  return Config(Object(object_, &Member(key).struct_value()));
}

std::vector<Config> Config::Children() const {
  if (object_ == nullptr) return {};
  std::map<std::string, Config> sorted;
  for (const auto& [key, value] : object_->fields()) {
    if (value.has_struct_value())
      sorted[key] = Config(Object(object_, &value.struct_value()));
  }
  std::vector<Config> children;
  children.reserve(sorted.size());
  for (auto& [key, child] : sorted) children.push_back(std::move(child));
  return children;
}

}  // namespace tensorwell::realistic
