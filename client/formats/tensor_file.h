// One tensor from or to a file of any format. Missing or malformed input is
// InvalidArgument, and so is a tensor that the format cannot hold.
#ifndef TENSORWELL_CLIENT_FORMATS_TENSOR_FILE_H_
#define TENSORWELL_CLIENT_FORMATS_TENSOR_FILE_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/formats/format.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

struct ReadOptions {
  // By default that of the extension or, with no known one, of the first bytes.
  std::optional<Format> format = std::nullopt;

  // The tensor to take from an archive, if it holds more than one.
  std::optional<std::string> name = std::nullopt;

  // For the files that store no dtype; the others ignore both. Raw needs a
  // dtype, and without a shape has one axis. A .npy of a dtype that NumPy lacks
  // needs `dtype` too. Text is read in `dtype`, by default int64, uint64, bool
  // or float64, and takes `shape` if that is written as the text is.
  DType dtype = v1::DTYPE_UNSPECIFIED;
  std::optional<Shape> shape = std::nullopt;

  // Lets text take any `shape` that has as many elements.
  bool reshape_text = false;

  // Promises to read one tensor, from its first element to its last. A pipe or
  // a .gz file then needs no temporary copy, if its format declares its size.
  // That the size is wrong then shows only when the elements are read.
  bool in_order = false;
};

// A file whose format is known. It can be read again, even if it was a pipe,
// but the elements of one that was opened `in_order` only once.
class TensorFile {
 public:
  // "-" is standard input, and a .gz file is decompressed. Errors name the
  // file.
  static absl::StatusOr<TensorFile> Open(const std::string& path,
                                         const ReadOptions& options);

  const Codec& codec() const { return CodecOf(format_); }

  // `options.format` and `options.in_order` are those of Open.
  absl::StatusOr<TensorReader> Read(ReadOptions options) const;

  // For a codec that is an archive.
  absl::StatusOr<std::unique_ptr<Archive>> ReadArchive() const;

 private:
  TensorFile() = default;

  std::string path_;
  SharedSource source_;
  std::optional<Format> named_;
  Format format_ = {};
  bool is_streamed_ = false;
};

// Opens a TensorFile and reads it.
absl::StatusOr<TensorReader> OpenTensor(const std::string& path,
                                        const ReadOptions& options = {});

// The same from bytes, which cannot refer to other files.
absl::StatusOr<TensorReader> ReadTensor(const SharedSource& source,
                                        const ReadOptions& options = {});

// A tensor that `format` cannot hold is refused before `produce` is called. In
// an archive, a tensor with no name is called "tensor".
absl::Status WriteTensor(Format format, const TensorInfo& info,
                         ElementProducer produce, ByteSink& out);

// The same into an OutputFile, which it commits.
absl::Status SaveTensor(const std::string& path, Format format,
                        const TensorInfo& info, ElementProducer produce);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TENSOR_FILE_H_
