#include "client/formats/tensor_file.h"

#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/collection.h"
#include "client/formats/npy.h"
#include "client/formats/onnx_tensor.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/dialects.h"
#include "client/formats/text/print.h"
#include "client/formats/text/readers.h"
#include "client/formats/text/writers.h"
#include "client/io/errors.h"
#include "client/io/output.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr int64_t kSignatureBytes = 256;
constexpr size_t kMaxListedNames = 5;
constexpr char kDefaultName[] = "tensor";

bool IsTable(Format format) {
  return format == Format::kText || format == Format::kCsv ||
         format == Format::kTsv;
}

// The format of standard input, or of a file with a name as vague as "m.txt".
Format FormatOfSignature(absl::string_view start) {
  if (absl::StartsWith(start, kNpyMagic)) return Format::kNpy;
  if (absl::StartsWith(start, "PK\3\4")) return Format::kNpz;
  if (start.size() > 8 && start[7] == '\0' && start[8] == '{') {
    return Format::kSafetensors;
  }
  start = absl::StripLeadingAsciiWhitespace(
      absl::StripPrefix(start, kByteOrderMark));
  if (absl::StartsWithIgnoreCase(start, kMatrixMarketBanner)) {
    return Format::kMatrixMarket;
  }
  return StartsNestedLists(start) ? Format::kJson : Format::kTsv;
}

absl::StatusOr<TensorReader> ReadRaw(const SharedSource& source,
                                     const ReadOptions& options) {
  if (options.dtype == v1::DTYPE_UNSPECIFIED) {
    return Invalid(
        "raw data does not say its dtype and shape; give them, or "
        "use a format such as .npy");
  }
  const Shape flat = {source->size() / InfoOf(options.dtype).size};
  return TensorReader::Create({"", options.dtype, options.shape.value_or(flat)},
                              source);
}

absl::StatusOr<TensorReader> ReadFromArchive(
    Format format, const SharedSource& source,
    const std::optional<std::string>& name) {
  TW_ASSIGN_OR_RETURN(const auto archive, ReadArchive(format, source));
  const std::vector<TensorInfo>& tensors = archive->tensors();
  if (tensors.empty()) return Invalid("there is no tensor");
  std::string names;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (name ? tensors[i].name == *name : tensors.size() == 1) {
      return archive->Open(i);
    }
    if (i > kMaxListedNames) continue;
    absl::StrAppend(&names, i > 0 ? ", " : "",
                    i < kMaxListedNames ? Quote(tensors[i].name) : "...");
  }
  if (name)
    return Invalid("there is no tensor ", Quote(*name), ", only ", names);
  return Invalid("there are ", tensors.size(), " tensors; name one of ", names);
}

absl::StatusOr<TensorReader> ReadText(Format format, ByteSource& source,
                                      const ReadOptions& options) {
  const auto read = format == Format::kJson           ? ReadNestedLists
                    : format == Format::kMatrixMarket ? ReadMatrixMarket
                                                      : ReadTable;
  TW_ASSIGN_OR_RETURN(TensorReader tensor, read(source, options.dtype));
  if (!options.shape) return tensor;
  TW_ASSIGN_OR_RETURN(const int64_t size, ElementCount(*options.shape));
  if (size != tensor.size()) return tensor;
  return TensorReader::Create({"", tensor.info().dtype, *options.shape},
                              tensor.shared_elements());
}

absl::StatusOr<TensorReader> Read(const SharedSource& source,
                                  const ReadOptions& options,
                                  const std::optional<std::string>& folder) {
  Format format = options.format.value_or(Format::kText);
  if (IsTable(format)) {
    TW_ASSIGN_OR_RETURN(const std::string start,
                        source->ReadStart(kSignatureBytes));
    format = FormatOfSignature(start);
  }
  if (format == Format::kRaw) return ReadRaw(source, options);
  if (format == Format::kNpy) return ReadNpy(source);
  if (format == Format::kOnnxTensor) return ReadOnnxTensorFile(source, folder);
  if (IsArchive(format)) return ReadFromArchive(format, source, options.name);
  return ReadText(format, *source, options);
}

}  // namespace

absl::StatusOr<TensorReader> OpenTensor(const std::string& path,
                                        const ReadOptions& options) {
  TW_ASSIGN_OR_RETURN(const SharedSource source, OpenFile(path));
  ReadOptions resolved = options;
  if (!resolved.format) resolved.format = FormatOfPath(path);
  std::optional<std::string> folder;
  if (path != "-") folder = std::filesystem::path(path).parent_path();
  return NamingInput(path, Read(source, resolved, folder));
}

absl::StatusOr<TensorReader> ReadTensor(const SharedSource& source,
                                        const ReadOptions& options) {
  return Read(source, options, std::nullopt);
}

absl::Status WriteTensor(Format format, const TensorInfo& info,
                         ElementProducer produce, ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  switch (format) {
    case Format::kText:
      return PrintTensor(info, produce, out);
    case Format::kRaw:
      return ProduceExactly(byte_size, produce, out);
    case Format::kNpy:
      return WriteNpy(info, produce, out);
    case Format::kOnnxTensor:
      return WriteOnnxTensorFile(info, produce, out);
    case Format::kJson:
      return WriteJson(info, produce, out);
    case Format::kCsv:
      return WriteTable(',', info, produce, out);
    case Format::kTsv:
      return WriteTable('\t', info, produce, out);
    case Format::kMatrixMarket:
      return WriteMatrixMarket(info, produce, out);
    case Format::kNpz:
    case Format::kSafetensors:
      break;
  }
  TensorInfo named = info;
  if (named.name.empty()) named.name = kDefaultName;
  return WriteArchive(
      format, {named},
      [produce](size_t /*index*/, ByteSink& sink) { return produce(sink); },
      out);
}

absl::Status SaveTensor(const std::string& path, Format format,
                        const TensorInfo& info, ElementProducer produce) {
  return WriteFile(path, [&](ByteSink& out) {
    return WriteTensor(format, info, produce, out);
  });
}

}  // namespace tensorwell
