// What `describe` says of tensors in files. They are measured in this process,
// by the engine's own code, so no file is sent to a server.
#ifndef TENSORWELL_CLIENT_CLI_DESCRIBE_STORED_H_
#define TENSORWELL_CLIENT_CLI_DESCRIBE_STORED_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/reports.h"
#include "client/formats/tensor_file.h"

namespace tensorwell::cli {

// `wanted` has no spec, and says what to measure.
absl::StatusOr<std::vector<Description>> DescribeStored(
    const std::string& path, const ReadOptions& options,
    const v1::DescribeRequest& wanted);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_DESCRIBE_STORED_H_
