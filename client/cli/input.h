// Files that flags name. "-" is standard input.
#ifndef TENSORWELL_CLIENT_CLI_INPUT_H_
#define TENSORWELL_CLIENT_CLI_INPUT_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cpp/tensor.h"
#include "client/formats/tensor_file.h"

namespace tensorwell::cli {

// A spec, a certificate or a token, without a byte order mark or outer spaces.
absl::StatusOr<std::string> ReadTextFile(absl::string_view path);

TensorSource SourceOf(const TensorReader& reader);

absl::StatusOr<TensorSource> OpenTensorSource(const std::string& path,
                                              const ReadOptions& options);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_INPUT_H_
