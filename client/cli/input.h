// Files that flags name. "-" is standard input.
#ifndef TENSORWELL_CLIENT_CLI_INPUT_H_
#define TENSORWELL_CLIENT_CLI_INPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/command.h"
#include "client/cpp/tensor.h"
#include "client/formats/tensor_file.h"

namespace tensorwell::cli {

// A spec, a certificate or a token, without a byte order mark or outer spaces.
absl::StatusOr<std::string> ReadTextFile(absl::string_view path);

// --tensor and --input-format, with a command's two flags for a FILE that
// stores no dtype or shape.
struct InputFlags {
  absl::StatusOr<ReadOptions> Read(const Arguments& arguments) const;

  // Refuses flags that contradict what was read with their `options`.
  absl::Status CheckAgree(const ReadOptions& options,
                          absl::string_view dtype_name,
                          ShapeView found_shape) const;

  const char* dtype;
  const char* shape;
};

TensorSource SourceOf(const TensorReader& reader);

absl::StatusOr<TensorSource> OpenTensorSource(const std::string& path,
                                              const ReadOptions& options);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_INPUT_H_
