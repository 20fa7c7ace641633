#include "client/formats/gguf.h"

#include <string>

#include "absl/strings/match.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxGgmlNameBytes = 63;
constexpr size_t kMaxGgmlRank = 4;

// Writers differ in whether they pad the last part of a file.
absl::Status CheckGgufFileSize(const ParsedGguf& parsed, int64_t size) {
  const std::vector<TensorInfo>& tensors = parsed.header.tensors;
  const std::vector<int64_t>& starts = parsed.places.starts;
  const int64_t least = tensors.empty() ? parsed.places.header_end
                                        : starts[tensors.size() - 1] +
                                              *ByteSizeOf(tensors.back());
  if (size >= least && size <= starts.back()) return absl::OkStatus();
  return Invalid(size < least ? "cut short" : "too long",
                 ": the header describes a file of ", starts.back(),
                 " bytes, but there are ", size);
}

absl::Status WriteGgufPadding(int64_t bytes, ByteSink& out) {
  return out.Write(AsBytes(std::string(bytes, '\0')));
}

}  // namespace

absl::StatusOr<std::unique_ptr<GgufFile>> GgufFile::Read(SharedSource source,
                                                         bool header_only) {
  TW_ASSIGN_OR_RETURN(ParsedGguf parsed, ParseGgufHeader(source));
  if (header_only)
    return std::make_unique<GgufFile>(nullptr, std::move(parsed));
  TW_RETURN_IF_ERROR(CheckGgufFileSize(parsed, source->size()));
  return std::make_unique<GgufFile>(std::move(source), std::move(parsed));
}

absl::StatusOr<TensorReader> GgufFile::Open(size_t index) {
  return OpenAs(index, v1::DTYPE_UNSPECIFIED);
}

absl::StatusOr<TensorReader> GgufFile::OpenAs(size_t index, DType dtype) {
  const TensorInfo& info = tensors()[index];
  if (source_ == nullptr) {
    return Invalid("a header has no data for ", Quote(info.name));
  }
  if (!info.block_type.empty() && dtype != info.dtype) {
    return InTensor(info.name,
                    Invalid("it is quantised as ", info.block_type,
                            ", and Tensorwell does not dequantise files"));
  }
  TW_ASSIGN_OR_RETURN(
      SharedSource data,
      PartOf(source_, parsed_.places.starts[index], *ByteSizeOf(info)));
  return TensorReader::Create(info, std::move(data));
}

absl::Status GgufFile::Rewrite(const std::vector<bool>& replaced,
                               IndexedProducer produce, ByteSink& out) {
  const auto produce_or_copy = [&](size_t i, ByteSink& to) {
    if (replaced[i]) return produce(i, to);
    TW_ASSIGN_OR_RETURN(const TensorReader kept, OpenAs(i, tensors()[i].dtype));
    return CopyBytes(kept.elements(), to);
  };
  return WriteGgufFile(header(), produce_or_copy, out);
}

absl::Status WriteGgufFile(const GgufHeader& header, IndexedProducer produce,
                           ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const EncodedGguf encoded, EncodeGgufHeader(header));
  const std::vector<int64_t>& starts = encoded.places.starts;
  TW_RETURN_IF_ERROR(out.Write(AsBytes(encoded.header)));
  TW_RETURN_IF_ERROR(
      WriteGgufPadding(starts[0] - encoded.places.header_end, out));
  for (size_t i = 0; i < header.tensors.size(); ++i) {
    const int64_t bytes = *ByteSizeOf(header.tensors[i]);
    TW_RETURN_IF_ERROR(ProduceExactly(
        bytes, [&](ByteSink& to) { return produce(i, to); }, out));
    TW_RETURN_IF_ERROR(
        WriteGgufPadding(starts[i + 1] - starts[i] - bytes, out));
  }
  return absl::OkStatus();
}

absl::Status CheckGgmlCanLoad(absl::Span<const TensorInfo> tensors) {
  for (const TensorInfo& info : tensors) {
    if (info.name.size() > kMaxGgmlNameBytes) {
      return InTensor(info.name,
                      Invalid("a name in GGUF may have ", kMaxGgmlNameBytes,
                              " bytes at most, not ", info.name.size()));
    }
    const size_t byte_axes = info.block_type.empty() ? 0 : 1;
    if (info.shape.size() > kMaxGgmlRank + byte_axes) {
      return InTensor(
          info.name, Invalid("GGUF holds ", kMaxGgmlRank, " axes at most, not ",
                             info.shape.size() - byte_axes));
    }
  }
  return absl::OkStatus();
}

bool StartsAsGguf(absl::string_view start) {
  // The version has a zero byte, which tells it from text that starts alike.
  return absl::StartsWith(start, kGgufMagic) &&
         absl::StrContains(start.substr(kGgufMagic.size(), 4), '\0');
}

absl::StatusOr<std::unique_ptr<Archive>> ReadGguf(SharedSource source) {
  return GgufFile::Read(std::move(source), /*header_only=*/false);
}

absl::Status WriteGguf(absl::Span<const TensorInfo> tensors,
                       const Metadata& metadata, IndexedProducer produce,
                       ByteSink& out) {
  TW_RETURN_IF_ERROR(CheckGgmlCanLoad(tensors));
  GgufHeader header;
  header.tensors.assign(tensors.begin(), tensors.end());
  for (const auto& [key, text] : metadata) {
    header.metadata.push_back(GgufPair::OfString(key, text));
  }
  return WriteGgufFile(header, produce, out);
}

}  // namespace tensorwell
