// What `describe` says of tensors in files. They are measured in this process,
// by the engine's own code, so no file is sent to a server.
#ifndef TENSORWELL_CLIENT_CLI_DESCRIBE_STORED_H_
#define TENSORWELL_CLIENT_CLI_DESCRIBE_STORED_H_

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "client/cli/reports.h"
#include "client/models/stored_tensors.h"

namespace tensorwell::cli {

// All that can be said without reading the elements.
absl::StatusOr<Description> DescribeHeader(const TensorInfo& info);

// Adds to each tensor's description what `wanted`, which has no spec, asks for.
absl::Status MeasureStored(absl::Span<const StoredTensor> tensors,
                           const v1::DescribeRequest& wanted,
                           absl::Span<Description> descriptions);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_DESCRIBE_STORED_H_
