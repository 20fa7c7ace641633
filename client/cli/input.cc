#include "client/cli/input.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/cli/values.h"
#include "client/io/errors.h"
#include "client/io/gzip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

constexpr int64_t kMaxTextBytes = int64_t{256} << 20;

absl::StatusOr<std::string> ReadText(const SharedSource& file) {
  if (file->size() > kMaxTextBytes) {
    return Invalid("its ", file->size(), " bytes are past the limit of ",
                   kMaxTextBytes, " for text");
  }
  TW_ASSIGN_OR_RETURN(const std::string text,
                      file->ReadString(0, file->size()));
  return std::string(
      absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF")));
}

}  // namespace

absl::StatusOr<std::string> ReadTextFile(absl::string_view path) {
  TW_ASSIGN_OR_RETURN(const SharedSource file,
                      OpenDecompressed(std::string(path)));
  return NamingInput(std::string(path), ReadText(file));
}

absl::StatusOr<ReadOptions> InputFlags::Read(const Arguments& arguments) const {
  ReadOptions options = {.reshape_text = true};
  if (arguments.Has("--input-format")) {
    TW_ASSIGN_OR_RETURN(options.format,
                        arguments.Parse("--input-format", ParseFormat));
  }
  if (arguments.Has("--tensor")) options.name = arguments.Get("--tensor");
  TW_ASSIGN_OR_RETURN(options.dtype, arguments.Parse(dtype, ParseDType));
  if (arguments.Has(shape)) {
    TW_ASSIGN_OR_RETURN(options.shape, arguments.Parse(shape, ParseShape));
  }
  return options;
}

absl::Status InputFlags::CheckAgree(const ReadOptions& options,
                                    absl::string_view dtype_name,
                                    ShapeView found_shape) const {
  if (options.shape && *options.shape != found_shape) {
    return Invalid(shape, " is ", FormatShape(*options.shape),
                   ", but the input has shape ", FormatShape(found_shape),
                   "; correct the flag or leave it out");
  }
  if (const DTypeInfo* type = FindDType(options.dtype);
      type != nullptr && type->name != dtype_name) {
    return Invalid(dtype, " is ", type->name, ", but the input stores ",
                   dtype_name, "; leave the flag out");
  }
  return absl::OkStatus();
}

TensorSource SourceOf(const TensorReader& reader) {
  return {reader.info().shape, reader.info().dtype,
          [reader](int64_t first, absl::Span<std::byte> out) {
            return reader.Read(first, out);
          }};
}

absl::StatusOr<TensorSource> OpenTensorSource(const std::string& path,
                                              const ReadOptions& options) {
  TW_ASSIGN_OR_RETURN(const TensorReader reader, OpenTensor(path, options));
  if (options.name && *options.name != reader.info().name) {
    return Invalid(Quote(path), " holds one tensor, which is not called ",
                   Quote(*options.name), "; leave the name out");
  }
  return SourceOf(reader);
}

}  // namespace tensorwell::cli
