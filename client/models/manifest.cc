#include "client/models/manifest.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "client/cpp/parse.h"
#include "client/io/output.h"
#include "client/io/paths.h"
#include "client/json/strict_json.h"
#include "client/models/gguf/metadata_json.h"
#include "client/models/json.h"
#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/tensor/ggml_type.h"

namespace tensorwell {
namespace {

using nlohmann::json;
using nlohmann::ordered_json;

constexpr int kFormatVersion = 1;

absl::Status CheckKeys(const json& object,
                       std::initializer_list<absl::string_view> known) {
  const std::string list = absl::StrJoin(known, ", ");
  if (!object.is_object()) {
    return Invalid("expected an object with the keys ", list, ", got ",
                   object.type_name());
  }
  for (const auto& member : object.items()) {
    if (std::find(known.begin(), known.end(), member.key()) == known.end()) {
      return Invalid("unknown key ", Quote(member.key()), "; the keys are ",
                     list);
    }
  }
  return absl::OkStatus();
}

// As in a spec, null is the same as absent.
const json* Find(const json& object, const char* key) {
  const auto member = object.find(key);
  return member == object.end() || member->is_null() ? nullptr : &*member;
}

absl::StatusOr<std::string> ReadText(const json& object, const char* key) {
  const json* value = Find(object, key);
  if (value == nullptr) return "";
  if (!value->is_string()) return Invalid(key, " must be a string");
  return value->get<std::string>();
}

absl::StatusOr<std::string> ReadFileName(const json& object, const char* key) {
  TW_ASSIGN_OR_RETURN(std::string name, ReadText(object, key));
  if (!name.empty()) TW_RETURN_IF_ERROR(InContext(key, CheckStaysInside(name)));
  return name;
}

absl::StatusOr<std::string> ReadDigest(const json& entry) {
  TW_ASSIGN_OR_RETURN(const std::string text, ReadText(entry, "sha256"));
  std::string digest = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  if (!digest.empty() &&
      (digest.size() != 64 ||
       !std::all_of(digest.begin(), digest.end(), absl::ascii_isxdigit))) {
    return Invalid("sha256 (", Quote(text), ") must be 64 hex digits");
  }
  return digest;
}

absl::StatusOr<ManifestTensor> ReadEntry(const json& entry) {
  TW_RETURN_IF_ERROR(CheckKeys(
      entry, {"name", "spec", "sha256", "shard", "keep", "block_type"}));
  if (Find(entry, "name") == nullptr) return Invalid("name is required");
  ManifestTensor tensor;
  TW_ASSIGN_OR_RETURN(tensor.name, ReadText(entry, "name"));
  TW_ASSIGN_OR_RETURN(tensor.sha256, ReadDigest(entry));
  TW_ASSIGN_OR_RETURN(tensor.shard, ReadFileName(entry, "shard"));
  TW_ASSIGN_OR_RETURN(tensor.block_type, ReadText(entry, "block_type"));
  if (!tensor.block_type.empty()) {
    TW_RETURN_IF_ERROR(BlockTypeNamed(tensor.block_type).status());
  }

  const json* spec = Find(entry, "spec");
  const json* keep = Find(entry, "keep");
  if (spec == nullptr && keep != nullptr && *keep == true &&
      tensor.sha256.empty()) {
    return tensor;
  }
  if (spec == nullptr || keep != nullptr) {
    return Invalid(R"(give a spec, or else "keep": true and no sha256)");
  }
  TW_ASSIGN_OR_RETURN(tensor.spec, ParseSpec(spec->dump()));
  return tensor;
}

absl::Status ReadEntries(const json& list, Manifest& manifest) {
  if (!list.is_array()) return Invalid("tensors must be a list");
  absl::flat_hash_set<std::string> names;
  for (const json& entry : list) {
    absl::StatusOr<ManifestTensor> tensor = ReadEntry(entry);
    if (tensor.ok() && !names.insert(tensor->name).second) {
      tensor = Invalid("an earlier tensor has the same name");
    }
    if (!tensor.ok()) {
      const std::string name = ReadText(entry, "name").value_or("");
      return InContext(
          absl::StrCat("tensors[", manifest.tensors.size(), "]",
                       name.empty() ? "" : absl::StrCat(" ", Quote(name))),
          tensor.status());
    }
    manifest.tensors.push_back(*std::move(tensor));
  }
  return absl::OkStatus();
}

absl::Status CheckVersion(const json& root) {
  const json* version = Find(root, "version");
  if (version == nullptr || *version == kFormatVersion) return absl::OkStatus();
  // As in a spec, a number may be in quotes.
  const std::string text =
      version->is_string() ? version->get<std::string>() : version->dump();
  if (text == absl::StrCat(kFormatVersion)) return absl::OkStatus();
  return Invalid("Tensorwell ", Version(), " reads manifests of version ",
                 kFormatVersion, ", not ", Quote(text),
                 "; a later one needs an upgrade");
}

absl::Status ReadMetadata(const json& object, Manifest& manifest) {
  if (!object.is_object() ||
      !std::all_of(object.begin(), object.end(),
                   [](const json& value) { return value.is_string(); })) {
    return Invalid("metadata must be an object of strings");
  }
  object.get_to(manifest.metadata);
  return absl::OkStatus();
}

// The library reads "-0", and no other spelling of 0, as a signed integer.
void RestoreNegativeZeros(ordered_json& value) {
  if (value.is_structured()) {
    for (ordered_json& child : value) RestoreNegativeZeros(child);
  } else if (value.type() == json::value_t::number_integer && value == 0) {
    value = -0.0;
  }
}

absl::StatusOr<ordered_json> JsonOf(const v1::TensorSpec& spec) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string text;
  if (!google::protobuf::util::MessageToJsonString(spec, &text, options).ok()) {
    return Invalid("the spec cannot be written as JSON");
  }
  ordered_json value = ordered_json::parse(text);
  RestoreNegativeZeros(value);
  // Protocol Buffers quotes 64-bit integers for readers that would round them.
  const auto unquote = [](ordered_json& number) {
    const auto& digits = number.get_ref<const std::string&>();
    if (digits.size() < 16) number = ordered_json::parse(digits);
  };
  if (spec.seed() != 0) unquote(value["seed"]);
  for (int i = 0; i < spec.shape_size(); ++i) unquote(value["shape"][i]);
  return value;
}

absl::StatusOr<std::string> FormatEntry(const ManifestTensor& tensor) {
  ordered_json entry = {{"name", tensor.name}};
  if (!tensor.block_type.empty()) entry["block_type"] = tensor.block_type;
  if (tensor.spec) {
    TW_ASSIGN_OR_RETURN(entry["spec"], JsonOf(*tensor.spec));
  } else {
    entry["keep"] = true;
  }
  if (!tensor.shard.empty()) entry["shard"] = tensor.shard;
  if (!tensor.sha256.empty()) entry["sha256"] = tensor.sha256;
  return entry.dump();
}

}  // namespace

absl::StatusOr<Manifest> ParseManifest(absl::string_view text) {
  TW_ASSIGN_OR_RETURN(const json root, ParseStrictJson(text));
  Manifest manifest;
  if (root.is_array()) {
    TW_RETURN_IF_ERROR(ReadEntries(root, manifest));
    return manifest;
  }
  // Comes first because a later version may have other keys.
  TW_RETURN_IF_ERROR(CheckVersion(root));
  TW_RETURN_IF_ERROR(CheckKeys(root, {"version", "tensors", "metadata",
                                      "shard_index", "gguf_metadata"}));
  const json* tensors = Find(root, "tensors");
  if (tensors == nullptr) return Invalid("tensors is required");
  TW_RETURN_IF_ERROR(ReadEntries(*tensors, manifest));
  if (const json* metadata = Find(root, "metadata")) {
    TW_RETURN_IF_ERROR(ReadMetadata(*metadata, manifest));
  }
  TW_ASSIGN_OR_RETURN(manifest.shard_index, ReadFileName(root, "shard_index"));
  if (const json* list = Find(root, "gguf_metadata")) {
    TW_ASSIGN_OR_RETURN(manifest.gguf_metadata, GgufMetadataOfJson(*list));
  }
  return manifest;
}

absl::StatusOr<std::string> FormatManifest(const Manifest& manifest) try {
  std::string text = absl::StrCat("{\n  \"version\": ", kFormatVersion, ",\n");
  if (!manifest.metadata.empty()) {
    absl::StrAppend(&text, "  \"metadata\": ", json(manifest.metadata).dump(),
                    ",\n");
  }
  if (!manifest.shard_index.empty()) {
    absl::StrAppend(
        &text, "  \"shard_index\": ", json(manifest.shard_index).dump(), ",\n");
  }
  text += "  \"tensors\": [";
  absl::string_view separator = "\n    ";
  for (const ManifestTensor& tensor : manifest.tensors) {
    TW_ASSIGN_OR_RETURN(const std::string entry, FormatEntry(tensor));
    absl::StrAppend(&text, std::exchange(separator, ",\n    "), entry);
  }
  separator = "\n  ],\n  \"gguf_metadata\": [\n    ";
  for (const GgufPair& pair : manifest.gguf_metadata) {
    TW_ASSIGN_OR_RETURN(const std::string entry, FormatGgufPair(pair));
    absl::StrAppend(&text, std::exchange(separator, ",\n    "), entry);
  }
  text = PrintableLines(text + "\n  ]\n}\n");
  if (text.size() > kMaxJsonMiB << 20) {
    return Invalid("the manifest would pass ", kMaxJsonMiB,
                   " MiB, and could not be read again; split it");
  }
  return text;
} catch (const json::type_error&) {
  return Invalid("a manifest can hold only names that are UTF-8");
}

absl::StatusOr<Manifest> LoadManifest(const std::string& path) {
  TW_ASSIGN_OR_RETURN(const std::string text, ReadJsonText(path));
  absl::StatusOr<Manifest> manifest = ParseManifest(text);
  TW_RETURN_IF_ERROR(InContext(Quote(path), manifest.status()));
  return manifest;
}

absl::Status SaveManifest(const Manifest& manifest, const std::string& path) {
  TW_ASSIGN_OR_RETURN(const std::string text, FormatManifest(manifest));
  return WriteFile(path,
                   [&](ByteSink& out) { return out.Write(AsBytes(text)); });
}

Manifest ManifestOfPlan(const std::vector<v1::PlannedTensor>& plan) {
  Manifest manifest;
  for (const v1::PlannedTensor& planned : plan) {
    ManifestTensor& tensor = manifest.tensors.emplace_back();
    tensor.name = planned.name();
    if (planned.has_spec()) tensor.spec = planned.spec();
  }
  return manifest;
}

std::vector<size_t> IndicesWithSpec(const Manifest& manifest) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < manifest.tensors.size(); ++i) {
    if (manifest.tensors[i].spec) indices.push_back(i);
  }
  return indices;
}

}  // namespace tensorwell
