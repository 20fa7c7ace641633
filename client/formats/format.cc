#include "client/formats/format.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "client/formats/gguf.h"
#include "client/formats/npy.h"
#include "client/formats/npz.h"
#include "client/formats/onnx_tensor.h"
#include "client/formats/raw.h"
#include "client/formats/safetensors.h"
#include "client/formats/text/codecs.h"
#include "client/formats/text/print.h"
#include "client/formats/text/writers.h"
#include "client/io/gzip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr int64_t kSignatureBytes = 256;

// Of two codecs that recognize a file, the earlier one reads it.
constexpr Codec kCodecs[] = {
    {.format = Format::kText,
     .name = "text",
     .is_vague = true,
     .report = Codec::Report::kTable,
     .read = ReadTableFile,
     .write = PrintTensor,
     .shape_in_text = ShapeInPrint},
    {.format = Format::kPreview,
     .name = "",
     .report = Codec::Report::kTable,
     .read = ReadTableFile,
     .write = PrintCornersOfStream,
     .write_excerpt = PrintCorners,
     .shape_in_text = ShapeInPrint},
    {.format = Format::kRaw,
     .name = "raw",
     .extensions = {".raw", ".bin"},
     .needs_dtype = true,
     .declared_size = DeclaredRawSize,
     .read = ReadRaw,
     .write = WriteRaw},
    {.format = Format::kNpy,
     .name = "npy",
     .extensions = {".npy"},
     .recognizes = StartsAsNpy,
     .declared_size = DeclaredNpySize,
     .read = ReadNpy,
     .write = WriteNpy},
    {.format = Format::kNpz,
     .name = "npz",
     .extensions = {".npz"},
     .recognizes = StartsAsNpz,
     .read_archive = ReadNpz,
     .write_archive = WriteNpz},
    {.format = Format::kGguf,
     .name = "gguf",
     .extensions = {".gguf"},
     .recognizes = StartsAsGguf,
     .read_archive = ReadGguf,
     .write_archive = WriteGguf},
    {.format = Format::kSafetensors,
     .name = "safetensors",
     .extensions = {".safetensors"},
     .recognizes = StartsAsSafetensors,
     .declared_size = DeclaredSafetensorsSize,
     .read_archive = ReadSafetensors,
     .write_archive = WriteSafetensors,
     .read_header = ReadSafetensorsHeader},
    {.format = Format::kOnnxTensor,
     .name = "pb",
     .extensions = {".pb"},
     .read = ReadOnnxTensorFile,
     .write = WriteOnnxTensorFile},
    {.format = Format::kJson,
     .name = "json",
     .extensions = {".json"},
     .recognizes = StartsAsNestedLists,
     .report = Codec::Report::kJson,
     .read = ReadNestedListsFile,
     .write = WriteJson,
     .shape_in_text = ShapeInNestedLists},
    {.format = Format::kCsv,
     .name = "csv",
     .extensions = {".csv"},
     .is_vague = true,
     .read = ReadTableFile,
     .write = WriteTable<','>,
     .shape_in_text = ShapeInTable},
    {.format = Format::kTsv,
     .name = "tsv",
     .extensions = {".tsv", ".txt"},
     .is_vague = true,
     .read = ReadTableFile,
     .write = WriteTable<'\t'>,
     .shape_in_text = ShapeInTable},
    {.format = Format::kMatrixMarket,
     .name = "mtx",
     .extensions = {".mtx", ".mm"},
     .recognizes = StartsAsMatrixMarket,
     .read = ReadMatrixMarketFile,
     .write = WriteMatrixMarket,
     .shape_in_text = ShapeInMatrixMarket},
};

}  // namespace

absl::Span<const Codec> AllCodecs() { return kCodecs; }

const Codec& CodecOf(Format format) {
  return *std::ranges::find(kCodecs, format, &Codec::format);
}

absl::StatusOr<Format> ParseFormat(absl::string_view name) {
  for (const Codec& codec : kCodecs) {
    if (!name.empty() && absl::EqualsIgnoreCase(name, codec.name))
      return codec.format;
  }
  if (const auto format = FormatOfPath(absl::StrCat(".", name));
      format && !absl::StrContains(name, '.'))
    return *format;
  return Invalid("format ", Quote(name), " is unknown; use one of ",
                 FormatNames());
}

std::string FormatNames() {
  std::string names;
  for (const Codec& codec : kCodecs) {
    if (!codec.name.empty())
      absl::StrAppend(&names, names.empty() ? "" : ", ", codec.name);
  }
  return names;
}

std::optional<Format> FormatOfPath(absl::string_view path) {
  const std::string content = WithoutGzipSuffix(path);
  for (const Codec& codec : kCodecs) {
    for (const absl::string_view extension : codec.extensions) {
      if (!extension.empty() && absl::EndsWithIgnoreCase(content, extension)) {
        return codec.format;
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<Format> ChooseInputFormat(std::optional<Format> named,
                                         ByteSource& file) {
  if (named && !CodecOf(*named).is_vague) return *named;
  TW_ASSIGN_OR_RETURN(const std::string start, file.ReadStart(kSignatureBytes));
  for (const Codec& codec : kCodecs) {
    if (codec.recognizes != nullptr && codec.recognizes(start)) {
      return codec.format;
    }
  }
  return Format::kTsv;
}

absl::StatusOr<Format> ChooseOutputFormat(const std::string& path,
                                          absl::string_view name) {
  if (!name.empty()) return ParseFormat(name);
  if (const auto format = FormatOfPath(path)) return *format;
  TW_RETURN_IF_ERROR(CheckOutputCompression(path));
  std::error_code absent;
  if (path == "-" || path == "/dev/stdout" ||
      std::filesystem::is_other(path, absent)) {
    return Format::kPreview;
  }
  return Invalid("the extension of ", Quote(path),
                 " names no format; change it, or give --format, one of ",
                 FormatNames());
}

}  // namespace tensorwell
