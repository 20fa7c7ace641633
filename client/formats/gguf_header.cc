#include "client/formats/gguf_header.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "client/formats/collection.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/ggml_type.h"

namespace tensorwell {
namespace {

constexpr char kGgufAlignmentKey[] = "general.alignment";
constexpr int64_t kDefaultGgufAlignment = 32;
constexpr int64_t kMaxGgufAlignment = int64_t{1} << 24;
// An entry takes several times its stored bytes in memory. The largest models
// have a few thousand.
constexpr int64_t kMaxGgufEntries = int64_t{1} << 20;
// Leaves room to add a header and padding without overflow.
constexpr int64_t kMaxGgufDataBytes = int64_t{1} << 62;
// An empty name, a type, and a byte; an empty name, no extents, a type and an
// offset.
constexpr int64_t kLeastPairBytes = 8 + 4 + 1;
constexpr int64_t kLeastTensorBytes = 8 + 4 + 4 + 8;

absl::Status CheckGgufCounts(int64_t tensors, int64_t pairs) {
  if (std::max(tensors, pairs) <= kMaxGgufEntries) return absl::OkStatus();
  return Invalid("there are ", tensors, " tensors and ", pairs,
                 " keys, and the limit for each is ", kMaxGgufEntries);
}

absl::StatusOr<int64_t> GgufAlignment(const GgufMetadata& metadata) {
  const GgufPair* pair = FindGgufPair(metadata, kGgufAlignmentKey);
  if (pair == nullptr) return kDefaultGgufAlignment;
  if (pair->type == GgufValueType::kUint32) {
    const int64_t value = *FindGgufInteger(metadata, kGgufAlignmentKey);
    if (std::has_single_bit(static_cast<uint64_t>(value)) &&
        value <= kMaxGgufAlignment) {
      return value;
    }
  }
  return Invalid(kGgufAlignmentKey, " must be a uint32 and a power of two, ",
                 kMaxGgufAlignment, " at most");
}

// Checks what holds for a header as a whole.
absl::StatusOr<GgufPlaces> PlaceGgufTensors(const GgufHeader& header,
                                            int64_t header_end) {
  TW_RETURN_IF_ERROR(CheckDistinctKeys(header.metadata));
  TW_RETURN_IF_ERROR(CheckDistinctNames(header.tensors));
  TW_ASSIGN_OR_RETURN(const int64_t alignment, GgufAlignment(header.metadata));
  const auto aligned = [&](int64_t offset) {
    return (offset + alignment - 1) / alignment * alignment;
  };
  GgufPlaces places = {header_end, {aligned(header_end)}};
  for (const TensorInfo& info : header.tensors) {
    const absl::StatusOr<int64_t> bytes = ByteSizeOf(info);
    TW_RETURN_IF_ERROR(InTensor(info.name, bytes.status()));
    if (*bytes > kMaxGgufDataBytes - places.starts.back()) {
      return Invalid("the tensors pass 2^62 bytes");
    }
    places.starts.push_back(aligned(places.starts.back() + *bytes));
  }
  return places;
}

absl::StatusOr<uint32_t> TakeGgufVersion(GgufCursor& cursor) {
  TW_ASSIGN_OR_RETURN(const absl::string_view magic,
                      cursor.Take(kGgufMagic.size()));
  if (magic != kGgufMagic) {
    return Invalid("not a GGUF file: it starts with ", Quote(magic));
  }
  TW_ASSIGN_OR_RETURN(const auto version, cursor.TakeNumber<uint32_t>());
  if (version == 2 || version == 3) return version;
  if (version == 2U << 24 || version == 3U << 24) {
    return Invalid("big-endian GGUF is not supported; convert it with ",
                   "gguf-convert-endian");
  }
  return Invalid("GGUF version ", version, " is not supported, only 2 and 3");
}

absl::Status TakeGgufValue(GgufCursor& cursor, GgufPair& pair) {
  TW_ASSIGN_OR_RETURN(pair.type, cursor.TakeNumber<GgufValueType>());
  const int64_t start = cursor.position();
  TW_RETURN_IF_ERROR(SkipGgufValue(pair.type, cursor));
  pair.value = std::string(cursor.Since(start));
  return absl::OkStatus();
}

absl::Status TakeGgufShapeAndType(GgufCursor& cursor, TensorInfo& info) {
  TW_ASSIGN_OR_RETURN(const auto rank, cursor.TakeNumber<uint32_t>());
  if (rank > kMaxRank) {
    return Invalid("it has ", rank, " axes, and the limit is ", kMaxRank);
  }
  info.shape.resize(rank);
  // The innermost comes first.
  for (auto extent = info.shape.rbegin(); extent != info.shape.rend();
       ++extent) {
    TW_ASSIGN_OR_RETURN(*extent, cursor.TakeNumber<int64_t>());
  }
  TW_ASSIGN_OR_RETURN(const auto number, cursor.TakeNumber<uint32_t>());
  const GgmlType* type = FindGgmlType(number);
  if (type == nullptr) {
    return Invalid("ggml type ", number, " is unknown, or no longer in use");
  }
  info.dtype = type->is_block() ? v1::UINT8 : type->dtype;
  if (type->is_block()) {
    info.block_type = std::string(type->name);
    TW_ASSIGN_OR_RETURN(info.shape, ShapeOfBlocks(*type, info.shape));
  }
  return absl::OkStatus();
}

absl::StatusOr<const GgmlType*> StoredTypeOf(const TensorInfo& info) {
  TW_RETURN_IF_ERROR(ByteSizeOf(info).status());
  const absl::string_view dtype = InfoOf(info.dtype).name;
  if (info.block_type.empty()) {
    if (const GgmlType* type = GgmlTypeOf(info.dtype)) return type;
    return Invalid("GGUF cannot hold ", dtype,
                   ", only signed integers and floats of 16 bits or more");
  }
  TW_ASSIGN_OR_RETURN(const GgmlType* type, BlockTypeNamed(info.block_type));
  if (info.dtype != v1::UINT8) {
    return Invalid("blocks of ", type->name, " are uint8, not ", dtype);
  }
  TW_RETURN_IF_ERROR(ShapeOfBlockElements(*type, info.shape).status());
  return type;
}

}  // namespace

absl::StatusOr<ParsedGguf> ParseGgufHeader(SharedSource source) {
  GgufCursor cursor(std::move(source));
  GgufHeader header;
  TW_ASSIGN_OR_RETURN(header.version, TakeGgufVersion(cursor));
  TW_ASSIGN_OR_RETURN(const int64_t tensors,
                      cursor.TakeCount("tensors", kLeastTensorBytes));
  TW_ASSIGN_OR_RETURN(const int64_t pairs,
                      cursor.TakeCount("keys", kLeastPairBytes));
  TW_RETURN_IF_ERROR(CheckGgufCounts(tensors, pairs));

  for (int64_t i = 0; i < pairs; ++i) {
    TW_ASSIGN_OR_RETURN(const absl::string_view key, cursor.TakeString());
    GgufPair& pair = header.metadata.emplace_back();
    pair.key = std::string(key);
    if (const absl::Status status = TakeGgufValue(cursor, pair); !status.ok()) {
      return InContext("key " + Quote(pair.key), status);
    }
  }
  std::vector<int64_t> offsets;
  for (int64_t i = 0; i < tensors; ++i) {
    TW_ASSIGN_OR_RETURN(const absl::string_view name, cursor.TakeString());
    TensorInfo& info = header.tensors.emplace_back();
    info.name = std::string(name);
    TW_RETURN_IF_ERROR(InTensor(info.name, TakeGgufShapeAndType(cursor, info)));
    TW_ASSIGN_OR_RETURN(offsets.emplace_back(), cursor.TakeNumber<int64_t>());
  }

  TW_ASSIGN_OR_RETURN(GgufPlaces places,
                      PlaceGgufTensors(header, cursor.position()));
  for (size_t i = 0; i < offsets.size(); ++i) {
    const int64_t expected = places.starts[i] - places.starts[0];
    if (offsets[i] == expected) continue;
    return Invalid("tensor ", Quote(header.tensors[i].name), " begins at ",
                   offsets[i], ", but the padded data before it ends at ",
                   expected);
  }
  return ParsedGguf{std::move(header), std::move(places)};
}

absl::StatusOr<EncodedGguf> EncodeGgufHeader(const GgufHeader& header) {
  TW_RETURN_IF_ERROR(
      CheckGgufCounts(std::ssize(header.tensors), std::ssize(header.metadata)));
  // Offsets count from the start of the data, so the header's size plays no
  // part in them.
  TW_ASSIGN_OR_RETURN(const GgufPlaces offsets, PlaceGgufTensors(header, 0));
  std::string out(kGgufMagic);
  AppendGgufNumber(header.version, out);
  AppendGgufNumber(uint64_t{header.tensors.size()}, out);
  AppendGgufNumber(uint64_t{header.metadata.size()}, out);
  for (const GgufPair& pair : header.metadata) {
    AppendGgufString(pair.key, out);
    AppendGgufNumber(pair.type, out);
    out += pair.value;
  }
  for (size_t i = 0; i < header.tensors.size(); ++i) {
    const TensorInfo& info = header.tensors[i];
    const absl::StatusOr<const GgmlType*> type = StoredTypeOf(info);
    TW_RETURN_IF_ERROR(InTensor(info.name, type.status()));
    const Shape shape = ShapeInElements(info);
    AppendGgufString(info.name, out);
    AppendGgufNumber(static_cast<uint32_t>(shape.size()), out);
    std::for_each(shape.rbegin(), shape.rend(),
                  [&](int64_t extent) { AppendGgufNumber(extent, out); });
    AppendGgufNumber((*type)->number, out);
    AppendGgufNumber(offsets.starts[i], out);
  }
  if (std::ssize(out) > kMaxGgufHeaderBytes) {
    return Invalid("the header would pass its limit of ", kMaxGgufHeaderBytes,
                   " bytes");
  }
  TW_ASSIGN_OR_RETURN(GgufPlaces places,
                      PlaceGgufTensors(header, std::ssize(out)));
  return EncodedGguf{std::move(out), std::move(places)};
}

Shape ShapeInElements(const TensorInfo& info) {
  if (info.block_type.empty()) return info.shape;
  return *ShapeOfBlockElements(**BlockTypeNamed(info.block_type), info.shape);
}

}  // namespace tensorwell
