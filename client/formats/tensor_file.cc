#include "client/formats/tensor_file.h"

#include "client/formats/errors.h"
#include "client/formats/npy.h"
#include "client/formats/output.h"
#include "client/formats/readable.h"
#include "client/formats/text/writers.h"
#include "core/base/status.h"

namespace tensorwell {

absl::StatusOr<TensorReader> OpenTensor(const std::string& path,
                                        const ReadOptions& options) {
  TW_ASSIGN_OR_RETURN(const SharedSource source, OpenFile(path));
  return NamingInput(path, ReadTensor(source, options));
}

absl::StatusOr<TensorReader> ReadTensor(const SharedSource& source,
                                        const ReadOptions& /*options*/) {
  return ReadNpy(source);
}

absl::Status WriteTensor(Format format, const TensorInfo& info,
                         ElementProducer produce, ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  switch (format) {
    case Format::kText:
      return WriteReadable(info, produce, out);
    case Format::kRaw:
      return ProduceExactly(byte_size, produce, out);
    case Format::kNpy:
      return WriteNpy(info, produce, out);
    case Format::kJson:
      return WriteJson(info, produce, out);
    case Format::kCsv:
      return WriteTable(',', info, produce, out);
    case Format::kTsv:
      return WriteTable('\t', info, produce, out);
    case Format::kMatrixMarket:
      return WriteMatrixMarket(info, produce, out);
    default:
      return absl::UnimplementedError(NameOf(format));
  }
}

absl::Status SaveTensor(const std::string& path, Format format,
                        const TensorInfo& info, ElementProducer produce) {
  TW_ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  TW_RETURN_IF_ERROR(WriteTensor(format, info, produce, *file));
  return file->Commit();
}

}  // namespace tensorwell
