#include "client/formats/safetensors.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "absl/strings/str_join.h"
#include "client/json/strict_json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr int64_t kMaxInt64 = std::numeric_limits<int64_t>::max();
constexpr char kMetadataKey[] = "__metadata__";

std::string StoredDType(const DTypeInfo& type) {
  switch (type.dtype) {
    case v1::BOOL:
      return "BOOL";
    case v1::BFLOAT16:
      return "BF16";
    case v1::FLOAT8_E4M3FN:
      return "F8_E4M3";
    case v1::FLOAT8_E5M2:
      return "F8_E5M2";
    default:
      return absl::StrCat(type.is_float()                   ? "F"
                          : type.kind == DTypeInfo::kSigned ? "I"
                                                            : "U",
                          8 * type.size);
  }
}

// Removes the member `key` from `object`, and returns its list of sizes.
absl::StatusOr<Shape> TakeSizes(Json& object, const char* key) {
  const Json& list = object[key];
  const auto is_size = [](const Json& item) {
    return item.is_number_unsigned() && item.get<uint64_t>() <= kMaxInt64;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_size)) {
    return Invalid(key, " must be a list of integers from 0 to 2^63-1");
  }
  auto sizes = list.get<Shape>();
  object.erase(key);
  return sizes;
}

absl::Status ParseEntry(Json& fields, SafetensorsEntry& entry) {
  if (!fields.is_object() || !fields["dtype"].is_string()) {
    return Invalid("expected an object with dtype, shape and data_offsets");
  }
  entry.stored_dtype = fields["dtype"].get<std::string>();
  fields.erase("dtype");
  TW_ASSIGN_OR_RETURN(entry.info.shape, TakeSizes(fields, "shape"));
  TW_ASSIGN_OR_RETURN(const Shape offsets, TakeSizes(fields, "data_offsets"));
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    return Invalid("data_offsets must be [begin, end], in that order");
  }
  entry.begin = offsets[0];
  entry.end = offsets[1];
  if (!fields.empty()) entry.other_fields = fields.dump();

  for (const DTypeInfo& type : AllDTypes()) {
    if (entry.stored_dtype != StoredDType(type)) continue;
    entry.info.dtype = type.dtype;
    return CheckByteSize(entry.info, entry.end - entry.begin);
  }
  return ElementCount(entry.info.shape).status();
}

absl::Status ParseMetadata(const Json& object, SafetensorsHeader& header) {
  if (object.is_null()) return absl::OkStatus();
  const auto is_string = [](const Json& value) { return value.is_string(); };
  if (!object.is_object() ||
      !std::all_of(object.begin(), object.end(), is_string)) {
    return Invalid(kMetadataKey, " must be an object of strings");
  }
  header.metadata = object.get<std::map<std::string, std::string>>();
  return absl::OkStatus();
}

absl::Status SortByOffset(std::vector<SafetensorsEntry>& entries) {
  std::stable_sort(entries.begin(), entries.end(),
                   [](const auto& a, const auto& b) {
                     return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
                   });
  int64_t end = 0;
  for (const SafetensorsEntry& entry : entries) {
    if (entry.begin != end) {
      return Invalid("tensor ", Quote(entry.info.name), " begins at ",
                     entry.begin, ", but the data before it ends at ", end);
    }
    end = entry.end;
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ReadHeaderLength(ByteSource& source) {
  uint64_t length = 0;
  TW_RETURN_IF_ERROR(source.Read(
      0, absl::MakeSpan(reinterpret_cast<std::byte*>(&length), kLengthBytes)));
  if (length <= kMaxHeaderBytes) return static_cast<int64_t>(length);
  return Invalid("not a safetensors file: its header would have ", length,
                 " bytes, and the format allows ", kMaxHeaderBytes);
}

absl::StatusOr<std::string> EncodeHeader(const SafetensorsHeader& header) {
  std::vector<std::string> members;
  try {
    if (header.metadata) {
      members.push_back(absl::StrCat(Json(kMetadataKey).dump(), ":",
                                     Json(*header.metadata).dump()));
    }
    for (const SafetensorsEntry& entry : header.entries) {
      members.push_back(absl::StrCat(
          Json(entry.info.name).dump(), R"(:{"dtype":)",
          Json(entry.stored_dtype).dump(), R"(,"shape":[)",
          absl::StrJoin(entry.info.shape, ","), R"(],"data_offsets":[)",
          entry.begin, ",", entry.end, "]",
          entry.other_fields.empty() ? "}"
                                     : "," + entry.other_fields.substr(1)));
    }
  } catch (const Json::type_error&) {
    return Invalid("names and metadata in safetensors must be UTF-8");
  }
  std::string json = absl::StrCat("{", absl::StrJoin(members, ","), "}");
  json.append((kLengthBytes - json.size() % kLengthBytes) % kLengthBytes, ' ');
  if (json.size() > kMaxHeaderBytes) {
    return Invalid("the header would pass the ", kMaxHeaderBytes,
                   " bytes that safetensors allows; write fewer tensors");
  }
  const uint64_t length = json.size();
  return json.insert(0, reinterpret_cast<const char*>(&length), kLengthBytes);
}

absl::Status WriteData(const SafetensorsHeader& header, IndexedProducer produce,
                       ByteSink& out) {
  for (size_t i = 0; i < header.entries.size(); ++i) {
    TW_RETURN_IF_ERROR(ProduceExactly(
        header.entries[i].end - header.entries[i].begin,
        [&](ByteSink& sink) { return produce(i, sink); }, out));
  }
  return absl::OkStatus();
}

class SafetensorsArchive final : public Archive {
 public:
  SafetensorsArchive(SharedSource source, SafetensorsHeader header)
      : source_(std::move(source)),
        header_(std::move(header)),
        data_offset_(source_->size() - header_.data_size()) {
    for (const auto& entry : header_.entries) tensors_.push_back(entry.info);
  }

  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    const SafetensorsEntry& entry = header_.entries[index];
    if (entry.info.dtype == v1::DTYPE_UNSPECIFIED) {
      return InTensor(
          entry.info.name,
          Invalid("dtype ", Quote(entry.stored_dtype), " is not supported"));
    }
    return TensorReader::Create(entry.info, DataOf(entry));
  }

  absl::Status Rewrite(const std::vector<bool>& replaced,
                       IndexedProducer produce, ByteSink& out) override {
    TW_RETURN_IF_ERROR(CopyBytes(**PartOf(source_, 0, data_offset_), out));
    const auto replace_or_keep = [&](size_t index, ByteSink& sink) {
      return replaced[index] ? produce(index, sink)
                             : CopyBytes(*DataOf(header_.entries[index]), sink);
    };
    return WriteData(header_, replace_or_keep, out);
  }

 private:
  SharedSource DataOf(const SafetensorsEntry& entry) const {
    return *PartOf(source_, data_offset_ + entry.begin,
                   entry.end - entry.begin);
  }

  SharedSource source_;
  SafetensorsHeader header_;
  int64_t data_offset_;
  std::vector<TensorInfo> tensors_;
};

}  // namespace

absl::StatusOr<SafetensorsHeader> ParseSafetensorsHeader(
    absl::string_view json) {
  SafetensorsHeader header;
  const auto add = [&](const std::string& key, Json& value) {
    if (key == kMetadataKey) return ParseMetadata(value, header);
    SafetensorsEntry& entry = header.entries.emplace_back();
    entry.info.name = key;
    return InTensor(entry.info.name, ParseEntry(value, entry));
  };
  TW_RETURN_IF_ERROR(
      InContext("safetensors header", ForEachJsonMember(json, add)));
  TW_RETURN_IF_ERROR(SortByOffset(header.entries));
  return header;
}

absl::StatusOr<SafetensorsHeader> ReadSafetensorsHeader(ByteSource& source) {
  TW_ASSIGN_OR_RETURN(const int64_t length, ReadHeaderLength(source));
  TW_ASSIGN_OR_RETURN(const std::string json,
                      source.ReadString(kLengthBytes, length));
  return ParseSafetensorsHeader(json);
}

absl::StatusOr<SafetensorsHeader> LayOutSafetensors(
    absl::Span<const TensorInfo> tensors) {
  TW_RETURN_IF_ERROR(CheckDistinctNames(tensors));
  SafetensorsHeader header;
  for (const TensorInfo& info : tensors) {
    TW_RETURN_IF_ERROR(InTensor(info.name, ByteSizeOf(info).status()));
    if (info.name == kMetadataKey) {
      return Invalid("safetensors reserves the name ", kMetadataKey);
    }
    header.entries.push_back({info, StoredDType(InfoOf(info.dtype)), 0, 0, ""});
  }
  std::stable_sort(header.entries.begin(), header.entries.end(),
                   [](const auto& a, const auto& b) {
                     return InfoOf(a.info.dtype).size >
                            InfoOf(b.info.dtype).size;
                   });
  int64_t end = 0;
  for (SafetensorsEntry& entry : header.entries) {
    const int64_t size = *ByteSizeOf(entry.info);
    if (size > kMaxInt64 - end) return Invalid("the tensors pass 2^63-1 bytes");
    entry.begin = end;
    entry.end = end += size;
  }
  return header;
}

absl::Status WriteSafetensors(const SafetensorsHeader& header,
                              IndexedProducer produce, ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const std::string start, EncodeHeader(header));
  TW_RETURN_IF_ERROR(out.Write(AsBytes(start)));
  return WriteData(header, produce, out);
}

absl::StatusOr<std::unique_ptr<Archive>> ReadSafetensors(SharedSource source) {
  TW_ASSIGN_OR_RETURN(const int64_t length, ReadHeaderLength(*source));
  TW_ASSIGN_OR_RETURN(SafetensorsHeader header, ReadSafetensorsHeader(*source));
  const int64_t stored = source->size() - kLengthBytes - length;
  if (stored != header.data_size()) {
    return Invalid(stored < header.data_size() ? "cut short" : "too long",
                   ": the header lists ", header.data_size(),
                   " bytes of data, but there are ", stored);
  }
  return std::make_unique<SafetensorsArchive>(std::move(source),
                                              std::move(header));
}

}  // namespace tensorwell
