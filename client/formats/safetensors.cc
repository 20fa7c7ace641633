#include "client/formats/safetensors.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/formats/packing.h"
#include "client/json/strict_json.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using Json = nlohmann::json;

constexpr int64_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 100'000'000;
// A header saved as JSON may be indented, and so longer.
constexpr int64_t kMaxHeaderJsonBytes = int64_t{256} << 20;
constexpr int64_t kMaxInt64 = std::numeric_limits<int64_t>::max();
constexpr char kMetadataKey[] = "__metadata__";

struct SafetensorsEntry {
  TensorInfo info;           // DTYPE_UNSPECIFIED if `stored_dtype` is not ours.
  std::string stored_dtype;  // "BF16", "F6_E2M3".
  int64_t begin = 0;         // Byte offsets from the end of the header.
  int64_t end = 0;
  // Unknown fields of the entry: a JSON object, or "".
  std::string other_fields;
};

struct SafetensorsHeader {
  std::vector<SafetensorsEntry> entries;  // In data order, with no gaps.
  std::optional<Metadata> metadata;

  int64_t data_size() const { return entries.empty() ? 0 : entries.back().end; }
};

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
    if (type.safetensors_name.empty() ||
        entry.stored_dtype != type.safetensors_name)
      continue;
    entry.info.dtype = type.dtype;
    return CheckPackedSize(entry.info, entry.end - entry.begin);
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
  header.metadata = object.get<Metadata>();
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

absl::StatusOr<SafetensorsHeader> ParseHeader(ByteSource& source,
                                              int64_t offset, int64_t length) {
  TW_ASSIGN_OR_RETURN(const std::string json,
                      source.ReadString(offset, length));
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

absl::Status WriteHeader(const SafetensorsHeader& header, ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const std::string start, EncodeHeader(header));
  return out.Write(AsBytes(start));
}

absl::Status WriteEntry(const TensorInfo& info, size_t index,
                        IndexedProducer produce, ByteSink& out) {
  return WritePacked(
      info, [&](ByteSink& sink) { return produce(index, sink); }, out);
}

class SafetensorsArchive final : public Archive {
 public:
  // `file` is null if only the header is known.
  SafetensorsArchive(SharedSource file, SafetensorsHeader header)
      : file_(std::move(file)), header_(std::move(header)) {
    for (const auto& entry : header_.entries) tensors_.push_back(entry.info);
  }

  const std::vector<TensorInfo>& tensors() const override { return tensors_; }

  Metadata metadata() const override {
    return header_.metadata.value_or(Metadata());
  }

  absl::StatusOr<TensorReader> Open(size_t index) override {
    const SafetensorsEntry& entry = header_.entries[index];
    if (entry.info.dtype == v1::DTYPE_UNSPECIFIED) {
      return InTensor(
          entry.info.name,
          Invalid("dtype ", Quote(entry.stored_dtype), " is not supported"));
    }
    TW_ASSIGN_OR_RETURN(SharedSource data, DataOf(entry));
    return ReadPacked(entry.info, std::move(data));
  }

  std::optional<int64_t> StoredSize(size_t index) const override {
    return header_.entries[index].end - header_.entries[index].begin;
  }

  absl::Status Rewrite(const std::vector<bool>& replaced,
                       IndexedProducer produce, ByteSink& out) override {
    TW_RETURN_IF_ERROR(file_ == nullptr
                           ? WriteHeader(header_, out)
                           : CopyBytes(**PartOf(file_, 0, data_offset()), out));
    for (size_t i = 0; i < tensors_.size(); ++i) {
      if (replaced[i]) {
        TW_RETURN_IF_ERROR(WriteEntry(tensors_[i], i, produce, out));
        continue;
      }
      TW_ASSIGN_OR_RETURN(const SharedSource data, DataOf(header_.entries[i]));
      TW_RETURN_IF_ERROR(CopyBytes(*data, out));
    }
    return absl::OkStatus();
  }

 private:
  int64_t data_offset() const { return file_->size() - header_.data_size(); }

  absl::StatusOr<SharedSource> DataOf(const SafetensorsEntry& entry) const {
    if (file_ == nullptr) {
      return Invalid("a header has no data for ", Quote(entry.info.name));
    }
    return PartOf(file_, data_offset() + entry.begin, entry.end - entry.begin);
  }

  SharedSource file_;
  SafetensorsHeader header_;
  std::vector<TensorInfo> tensors_;
};

absl::Status CheckSafetensorsCanHold(const TensorInfo& info) {
  TW_RETURN_IF_ERROR(ByteSizeOf(info).status());
  const DTypeInfo& type = InfoOf(info.dtype);
  if (type.safetensors_name.empty()) {
    return Invalid("safetensors cannot hold ", type.name, "; write ",
                   type.npy_code.empty() ? ".pb" : ".npy", " instead");
  }
  if (const int64_t count = *ElementCount(info.shape);
      type.bits == 4 && count % 2 != 0) {
    return Invalid("safetensors holds ", type.name, " in pairs, so not ", count,
                   " elements; write .pb instead");
  }
  if (info.name == kMetadataKey)
    return Invalid("safetensors reserves this name");
  return absl::OkStatus();
}

}  // namespace

bool StartsAsSafetensors(absl::string_view start) {
  return start.size() > kLengthBytes && start[kLengthBytes - 1] == '\0' &&
         start[kLengthBytes] == '{';
}

std::optional<int64_t> DeclaredSafetensorsSize(ByteSource& start,
                                               const ReadHints& /*hints*/) {
  const int64_t length = ReadHeaderLength(start).value_or(0);
  const auto header = ParseHeader(start, kLengthBytes, length);
  int64_t size = 0;
  if (!header.ok() ||
      __builtin_add_overflow(kLengthBytes + length, header->data_size(), &size))
    return std::nullopt;
  return size;
}

absl::StatusOr<std::unique_ptr<Archive>> ReadSafetensors(SharedSource source) {
  TW_ASSIGN_OR_RETURN(const int64_t length, ReadHeaderLength(*source));
  TW_ASSIGN_OR_RETURN(SafetensorsHeader header,
                      ParseHeader(*source, kLengthBytes, length));
  const int64_t stored = source->size() - kLengthBytes - length;
  if (stored != header.data_size()) {
    return Invalid(stored < header.data_size() ? "cut short" : "too long",
                   ": the header lists ", header.data_size(),
                   " bytes of data, but there are ", stored);
  }
  return std::make_unique<SafetensorsArchive>(std::move(source),
                                              std::move(header));
}

absl::StatusOr<std::unique_ptr<Archive>> ReadSafetensorsHeader(
    // NOLINTNEXTLINE(performance-unnecessary-value-param): the table's type.
    SharedSource source) {
  TW_ASSIGN_OR_RETURN(const std::string start, source->ReadStart(kLengthBytes));
  int64_t offset = 0;
  int64_t length = source->size();
  // Every length that the format allows has a zero byte, and JSON has none.
  if (absl::StrContains(start, '\0')) {
    offset = kLengthBytes;
    TW_ASSIGN_OR_RETURN(length, ReadHeaderLength(*source));
  } else if (length > kMaxHeaderJsonBytes) {
    return Invalid("the JSON of a header may have ", kMaxHeaderJsonBytes,
                   " bytes at most");
  }
  TW_ASSIGN_OR_RETURN(SafetensorsHeader header,
                      ParseHeader(*source, offset, length));
  return std::make_unique<SafetensorsArchive>(nullptr, std::move(header));
}

absl::Status WriteSafetensors(absl::Span<const TensorInfo> tensors,
                              const Metadata& metadata, IndexedProducer produce,
                              ByteSink& out) {
  TW_RETURN_IF_ERROR(CheckDistinctNames(tensors));
  for (const TensorInfo& info : tensors) {
    TW_RETURN_IF_ERROR(InTensor(info.name, CheckSafetensorsCanHold(info)));
  }
  std::vector<size_t> order(tensors.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return InfoOf(tensors[a].dtype).size > InfoOf(tensors[b].dtype).size;
  });
  SafetensorsHeader header;
  if (!metadata.empty()) header.metadata = metadata;
  for (const size_t i : order) {
    const int64_t begin = header.data_size();
    const int64_t size = *PackedSizeOf(tensors[i]);
    if (size > kMaxInt64 - begin)
      return Invalid("the tensors pass 2^63-1 bytes");
    header.entries.push_back(
        {tensors[i], std::string(InfoOf(tensors[i].dtype).safetensors_name),
         begin, begin + size, ""});
  }
  TW_RETURN_IF_ERROR(WriteHeader(header, out));
  for (const size_t i : order)
    TW_RETURN_IF_ERROR(WriteEntry(tensors[i], i, produce, out));
  return absl::OkStatus();
}

}  // namespace tensorwell
