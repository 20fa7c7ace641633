#include "client/formats/tensor_file.h"

#include <vector>

#include "client/formats/foreign.h"
#include "client/io/callbacks.h"
#include "client/io/errors.h"
#include "client/io/gzip.h"
#include "client/io/output.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxListedNames = 5;
constexpr char kDefaultName[] = "tensor";

absl::StatusOr<TensorReader> PickTensor(Archive& archive,
                                        const ReadOptions& options) {
  const std::optional<std::string>& name = options.name;
  const std::vector<TensorInfo>& tensors = archive.tensors();
  if (tensors.empty()) return Invalid("there is no tensor");
  std::string names;
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (name ? tensors[i].name == *name : tensors.size() == 1) {
      return archive.OpenAs(i, options.dtype);
    }
    if (i > kMaxListedNames) continue;
    absl::StrAppend(&names, i > 0 ? ", " : "",
                    i < kMaxListedNames ? Quote(tensors[i].name) : "...");
  }
  TW_RETURN_IF_ERROR(CheckNotForeignArchive(tensors));
  if (name) {
    return Invalid("there is no tensor ", Quote(*name), ", only ", names);
  }
  return Invalid("there are ", tensors.size(), " tensors; name one of ", names);
}

// Gives text that was read as `format` the shape in `options`, if it may.
absl::StatusOr<TensorReader> WithWantedShape(const TensorReader& text,
                                             Format format,
                                             const ReadOptions& options) {
  TW_ASSIGN_OR_RETURN(const int64_t size, ElementCount(*options.shape));
  const auto is_written_by = [&](Format writer) {
    return CodecOf(writer).shape_in_text(*options.shape) == text.info().shape;
  };
  if (size != text.size() ||
      !(options.reshape_text || is_written_by(format) ||
        is_written_by(options.format.value_or(format)))) {
    return text;
  }
  return TensorReader::Create({"", text.info().dtype, *options.shape},
                              text.shared_elements());
}

absl::StatusOr<TensorReader> ReadAnyFormat(
    const SharedSource& source, const ReadOptions& options,
    const std::optional<std::string>& path) {
  TW_ASSIGN_OR_RETURN(const Format format,
                      ChooseInputFormat(options.format, *source));
  const Codec& codec = CodecOf(format);
  if (codec.is_archive()) {
    TW_ASSIGN_OR_RETURN(const auto archive, codec.read_archive(source));
    return PickTensor(*archive, options);
  }
  TW_ASSIGN_OR_RETURN(TensorReader tensor,
                      codec.read(source, {options.dtype, options.shape, path}));
  if (codec.shape_in_text == nullptr || !options.shape) return tensor;
  return WithWantedShape(tensor, format, options);
}

// `tensor`, whose last element brings the streamed `file` to its end. That
// checks the file's size, and lets the program that writes it finish.
absl::StatusOr<TensorReader> ReadingToEnd(const TensorReader& tensor,
                                          const SharedSource& file,
                                          const std::string& path) {
  const int64_t size = tensor.elements().size();
  const auto read = [=](int64_t offset, absl::Span<std::byte> out) {
    absl::Status status = tensor.elements().Read(offset, out);
    if (status.ok() && offset + std::ssize(out) == size)
      status = file->ReadString(file->size() - 1, 1).status();
    return NamingInput(path, status);
  };
  return TensorReader::Create(tensor.info(), CallbackSource(size, read));
}

}  // namespace

absl::StatusOr<TensorFile> TensorFile::Open(const std::string& path,
                                            const ReadOptions& options) {
  TensorFile file;
  file.path_ = path;
  file.named_ = options.format ? options.format : FormatOfPath(path);
  const auto declared_size = [&](ByteSource& start) -> std::optional<int64_t> {
    const absl::StatusOr<Format> format = ChooseInputFormat(file.named_, start);
    const auto size_of = format.ok() ? CodecOf(*format).declared_size : nullptr;
    file.is_streamed_ = options.in_order && size_of != nullptr;
    if (!file.is_streamed_) return std::nullopt;
    return size_of(start, {options.dtype, options.shape});
  };
  TW_ASSIGN_OR_RETURN(file.source_, OpenDecompressed(path, declared_size));
  TW_ASSIGN_OR_RETURN(
      file.format_,
      NamingInput(path, ChooseInputFormat(file.named_, *file.source_)));
  return file;
}

absl::StatusOr<TensorReader> TensorFile::Read(ReadOptions options) const {
  options.format = named_;
  absl::StatusOr<TensorReader> tensor = ReadAnyFormat(
      source_, options, path_ == "-" ? std::nullopt : std::optional(path_));
  if (!tensor.ok()) {
    if (absl::Status foreign = CheckNotForeignFile(*source_); !foreign.ok())
      tensor = foreign;
  } else if (is_streamed_) {
    return ReadingToEnd(*tensor, source_, path_);
  }
  return NamingInput(path_, std::move(tensor));
}

absl::StatusOr<std::unique_ptr<Archive>> TensorFile::ReadArchive() const {
  absl::StatusOr<std::unique_ptr<Archive>> archive =
      codec().read_archive(source_);
  const absl::Status foreign =
      archive.ok() ? CheckNotForeignArchive((*archive)->tensors())
                   : CheckNotForeignFile(*source_);
  if (!foreign.ok()) archive = foreign;
  return NamingInput(path_, std::move(archive));
}

absl::StatusOr<TensorReader> OpenTensor(const std::string& path,
                                        const ReadOptions& options) {
  TW_ASSIGN_OR_RETURN(const TensorFile file, TensorFile::Open(path, options));
  return file.Read(options);
}

absl::StatusOr<TensorReader> ReadTensor(const SharedSource& source,
                                        const ReadOptions& options) {
  return ReadAnyFormat(source, options, std::nullopt);
}

absl::Status WriteTensor(Format format, const TensorInfo& info,
                         ElementProducer produce, ByteSink& out) {
  TW_RETURN_IF_ERROR(ByteSizeOf(info).status());
  const Codec& codec = CodecOf(format);
  if (!codec.is_archive()) return codec.write(info, produce, out);
  TensorInfo named = info;
  if (named.name.empty()) named.name = kDefaultName;
  return codec.write_archive(
      {named}, {},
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
