#include "client/cpp/internal/raw_chunk.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "tensorwell/v1/fill.pb.h"

namespace tensorwell {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

constexpr uint32_t VarintTag(int field) {
  return WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_VARINT);
}

constexpr uint32_t DelimitedTag(int field) {
  return WireFormatLite::MakeTag(field,
                                 WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
}

bool ReadInt64(CodedInputStream& in, int64_t& value) {
  uint64_t bits = 0;
  const bool ok = in.ReadVarint64(&bits);
  value = static_cast<int64_t>(bits);
  return ok;
}

// Reads a length, and calls `read_some` until that many bytes are used up.
bool ReadDelimited(CodedInputStream& in, absl::FunctionRef<bool()> read_some) {
  int length = 0;
  if (!in.ReadVarintSizeAsInt(&length)) return false;
  const auto outer = in.PushLimit(length);
  if (in.BytesUntilLimit() != length) return false;
  while (in.BytesUntilLimit() > 0) {
    if (!read_some()) return false;
  }
  in.PopLimit(outer);
  return true;
}

bool ReadPiece(CodedInputStream& in, RawChunk& chunk) {
  const void* data = nullptr;
  int size = 0;
  if (!in.GetDirectBufferPointer(&data, &size)) return false;
  chunk.pieces.emplace_back(static_cast<const std::byte*>(data), size);
  chunk.byte_size += size;
  return in.Skip(size);
}

bool ReadTensorField(CodedInputStream& in, RawChunk& chunk) {
  const auto read_extent = [&] {
    return ReadInt64(in, chunk.shape.emplace_back());
  };
  switch (const uint32_t tag = in.ReadTag()) {
    case VarintTag(v1::Tensor::kShapeFieldNumber):
      return read_extent();
    case DelimitedTag(v1::Tensor::kShapeFieldNumber):
      return ReadDelimited(in, read_extent);
    case VarintTag(v1::Tensor::kDtypeFieldNumber): {
      int64_t number = 0;
      if (!ReadInt64(in, number)) return false;
      chunk.dtype = static_cast<DType>(number);
      return true;
    }
    case DelimitedTag(v1::Tensor::kDataFieldNumber):
      return ReadDelimited(in, [&] { return ReadPiece(in, chunk); });
    default:
      return WireFormatLite::SkipField(&in, tag);
  }
}

bool ReadResponseField(CodedInputStream& in, uint32_t tag, RawChunk& chunk) {
  switch (tag) {
    case VarintTag(v1::FillResponse::kOffsetFieldNumber):
      return ReadInt64(in, chunk.offset);
    case VarintTag(v1::FillResponse::kTotalFieldNumber):
      return ReadInt64(in, chunk.total);
    case DelimitedTag(v1::FillResponse::kTensorFieldNumber):
      return ReadDelimited(in, [&] { return ReadTensorField(in, chunk); });
    default:
      return WireFormatLite::SkipField(&in, tag);
  }
}

}  // namespace

absl::Status RawChunk::Parse(WireMessage& wire) {
  shape.clear();
  pieces.clear();
  dtype = v1::DTYPE_UNSPECIFIED;
  offset = total = 0;
  byte_size = 0;
  CodedInputStream in(&wire);
  bool ok = true;
  for (uint32_t tag = 0; ok && (tag = in.ReadTag()) != 0;) {
    ok = ReadResponseField(in, tag, *this);
  }
  if (ok && in.ConsumedEntireMessage()) return absl::OkStatus();
  return BadAnswer("a message cannot be parsed");
}

void RawChunk::CopyTo(std::byte* out) const {
  for (const auto piece : pieces)
    out = std::copy(piece.begin(), piece.end(), out);
}

}  // namespace tensorwell
