#include "client/formats/foreign.h"

#include <algorithm>
#include <string>

#include "absl/strings/match.h"
#include "client/io/gzip.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

struct ForeignFormat {
  absl::string_view mark;
  const char* name;
  const char* advice;
};

constexpr char kSaveAsAscii[] =
    "save the matrix with save('m.txt', 'A', '-ascii', '-double')";
constexpr char kSaveAsCsv[] = "save the sheet as CSV";
constexpr char kSaveAsNpy[] =
    "load it in Python, and save the array with numpy.save";
constexpr char kDecompress[] = "decompress it first";

// The mark is how the file starts.
constexpr ForeignFormat kForeignFiles[] = {
    {"MATLAB 5.0 MAT", "a MATLAB .mat file", kSaveAsAscii},
    {"MATLAB 7.3 MAT", "a MATLAB .mat file", kSaveAsAscii},
    {"Octave-1-", "a binary file of Octave", "save the matrix with save -text"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook", kSaveAsCsv},
    {"\x89HDF", "an HDF5 file", kSaveAsNpy},
    {"PAR1", "a Parquet file", kSaveAsNpy},
    {kGzipSignature, "compressed with gzip",
     "end its name in .gz, or decompress it first"},
    {"BZh", "compressed with bzip2", kDecompress},
    {"\xFD\x37zXZ", "compressed with xz", kDecompress},
    {"\x28\xB5\x2F\xFD", "compressed with zstd", kDecompress},
};

// The mark is how the name of a member ends.
constexpr ForeignFormat kForeignArchives[] = {
    {"[Content_Types].xml", "an Excel workbook (.xlsx)", kSaveAsCsv},
    {"META-INF/manifest.xml", "an OpenDocument spreadsheet", kSaveAsCsv},
    {"/data.pkl", "a pickle of PyTorch",
     "save the tensor with safetensors.torch.save_file"},
};

constexpr ForeignFormat kSparseNpz = {
    "", "a sparse matrix of SciPy",
    "save it with scipy.io.mmwrite, or its toarray() with numpy.save"};

absl::Status RefusalOf(const ForeignFormat& format) {
  return Invalid("it is ", format.name, ", which is not read; ", format.advice);
}

}  // namespace

absl::Status CheckNotForeignFile(ByteSource& file) {
  constexpr int64_t kLongestMark = 16;
  TW_ASSIGN_OR_RETURN(const std::string start, file.ReadStart(kLongestMark));
  for (const ForeignFormat& format : kForeignFiles) {
    if (absl::StartsWith(start, format.mark)) return RefusalOf(format);
  }
  return absl::OkStatus();
}

absl::Status CheckNotForeignArchive(absl::Span<const TensorInfo> members) {
  for (const TensorInfo& member : members) {
    for (const ForeignFormat& format : kForeignArchives) {
      if (absl::EndsWith(member.name, format.mark)) return RefusalOf(format);
    }
  }
  const auto has = [&](absl::string_view name) {
    return std::ranges::count(members, name, &TensorInfo::name) > 0;
  };
  return has("format") && has("shape") && has("data") ? RefusalOf(kSparseNpz)
                                                      : absl::OkStatus();
}

}  // namespace tensorwell
