#include "client/models/gguf/metadata_json.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/json/strict_json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using nlohmann::json;

// In the order of GgufValueType.
constexpr absl::string_view kGgufTypeNames[] = {
    "uint8", "int8",   "uint16", "int16",  "uint32", "int32",  "float32",
    "bool",  "string", "array",  "uint64", "int64",  "float64"};
// After the name of a type, it makes that of an array: "string[]".
constexpr absl::string_view kArraySuffix = "[]";

absl::string_view GgufTypeName(GgufValueType type) {
  return kGgufTypeNames[static_cast<size_t>(type)];
}

// The next value, if it is no array and JSON can hold it exactly.
std::optional<json> TakeScalarAsJson(GgufValueType type, GgufCursor& cursor) {
  if (type == GgufValueType::kString) {
    std::string text(*cursor.TakeString());
    if (!CheckUtf8("", text).ok()) return std::nullopt;
    return json(std::move(text));
  }
  if (type == GgufValueType::kBool) {
    const uint8_t byte = *cursor.TakeNumber<uint8_t>();
    if (byte > 1) return std::nullopt;
    return json(byte == 1);
  }
  std::optional<json> value;
  VisitGgufNumber(type, [&]<typename T>(T) {
    const T number = *cursor.TakeNumber<T>();
    if (std::isfinite(number)) value.emplace(number);
  });
  return value;
}

// The name of its type and its value, if JSON can hold that exactly.
std::optional<std::pair<std::string, json>> ValueAsJson(const GgufPair& pair) {
  GgufCursor cursor(MemorySource(pair.value));
  if (pair.type != GgufValueType::kArray) {
    std::optional<json> value = TakeScalarAsJson(pair.type, cursor);
    if (!value) return std::nullopt;
    return std::pair(std::string(GgufTypeName(pair.type)), *std::move(value));
  }
  const GgufValueType type = *cursor.TakeNumber<GgufValueType>();
  json items = json::array();
  for (uint64_t left = *cursor.TakeNumber<uint64_t>(); left > 0; --left) {
    std::optional<json> item = TakeScalarAsJson(type, cursor);
    if (!item) return std::nullopt;
    items.push_back(*std::move(item));
  }
  return std::pair(absl::StrCat(GgufTypeName(type), kArraySuffix),
                   std::move(items));
}

template <typename T>
bool FitsNumber(const json& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value.is_number() &&
           std::abs(value.get<double>()) <= std::numeric_limits<T>::max();
  } else if (value.is_number_unsigned()) {
    return std::in_range<T>(value.get<uint64_t>());
  } else {
    return value.is_number_integer() && std::in_range<T>(value.get<int64_t>());
  }
}

absl::Status AppendScalarOfJson(GgufValueType type, const json& value,
                                std::string& out) {
  const size_t before = out.size();
  if (type == GgufValueType::kString && value.is_string()) {
    AppendGgufString(value.get_ref<const std::string&>(), out);
  } else if (type == GgufValueType::kBool && value.is_boolean()) {
    AppendGgufNumber(value.get<bool>(), out);
  } else {
    VisitGgufNumber(type, [&]<typename T>(T) {
      if (FitsNumber<T>(value)) AppendGgufNumber(value.get<T>(), out);
    });
  }
  if (out.size() > before) return absl::OkStatus();
  return Invalid(Quote(value.dump()), " is no value of type ",
                 GgufTypeName(type));
}

absl::Status DecodeGgufBase64(const json& text, GgufPair& pair) {
  if (!text.is_string() ||
      !absl::Base64Unescape(text.get_ref<const std::string&>(), &pair.value)) {
    return Invalid("base64 must be a string in that encoding");
  }
  GgufCursor cursor(MemorySource(pair.value));
  TW_RETURN_IF_ERROR(SkipGgufValue(pair.type, cursor));
  if (cursor.position() == std::ssize(pair.value)) return absl::OkStatus();
  return Invalid("base64 holds more than one value");
}

absl::StatusOr<GgufPair> GgufPairOfJson(const json& object) {
  const auto has_text = [&](const char* key) {
    return object.contains(key) && object[key].is_string();
  };
  if (!has_text("key") || !has_text("type") || object.size() != 3 ||
      !(object.contains("value") || object.contains("base64"))) {
    return Invalid("expected an object with key, type, and value or base64");
  }
  absl::string_view name = object["type"].get_ref<const std::string&>();
  const bool is_array = absl::ConsumeSuffix(&name, kArraySuffix);
  const auto* found = std::ranges::find(kGgufTypeNames, name);
  if (found == std::end(kGgufTypeNames)) {
    return Invalid("type ", Quote(name), " is unknown; use one of ",
                   absl::StrJoin(kGgufTypeNames, ", "));
  }
  const auto type = static_cast<GgufValueType>(found - kGgufTypeNames);
  GgufPair pair = {object["key"].get<std::string>(),
                   is_array ? GgufValueType::kArray : type, ""};
  if (object.contains("base64")) {
    TW_RETURN_IF_ERROR(DecodeGgufBase64(object["base64"], pair));
    return pair;
  }
  const json& value = object["value"];
  if (!is_array) {
    TW_RETURN_IF_ERROR(AppendScalarOfJson(type, value, pair.value));
    return pair;
  }
  if (!value.is_array()) return Invalid("the value of an array must be a list");
  AppendGgufNumber(type, pair.value);
  AppendGgufNumber(uint64_t{value.size()}, pair.value);
  for (const json& item : value) {
    TW_RETURN_IF_ERROR(AppendScalarOfJson(type, item, pair.value));
  }
  return pair;
}

}  // namespace

absl::StatusOr<std::string> FormatGgufPair(const GgufPair& pair) {
  TW_RETURN_IF_ERROR(CheckUtf8("the GGUF key", pair.key));
  const std::string start = absl::StrCat(R"({"key":)", json(pair.key).dump());
  if (const auto typed = ValueAsJson(pair)) {
    return absl::StrCat(start, R"(,"type":")", typed->first, R"(","value":)",
                        typed->second.dump(), "}");
  }
  return absl::StrCat(start, R"(,"type":")", GgufTypeName(pair.type),
                      R"(","base64":")", absl::Base64Escape(pair.value), "\"}");
}

absl::StatusOr<GgufMetadata> GgufMetadataOfJson(const json& list) {
  if (!list.is_array()) return Invalid("gguf_metadata must be a list");
  GgufMetadata metadata;
  for (const json& object : list) {
    absl::StatusOr<GgufPair> pair = GgufPairOfJson(object);
    if (!pair.ok()) {
      return InContext(absl::StrCat("gguf_metadata[", metadata.size(), "]"),
                       pair.status());
    }
    metadata.push_back(*std::move(pair));
  }
  TW_RETURN_IF_ERROR(InContext("gguf_metadata", CheckDistinctKeys(metadata)));
  return metadata;
}

}  // namespace tensorwell
