// The flags that say how close a tensor must come to its spec.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_CHECK_FLAGS_H_
#define TENSORWELL_CLIENT_CLI_MODELS_CHECK_FLAGS_H_

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/cpp/client.h"

namespace tensorwell::cli {

void AddCheckFlags(Command& command);

bool GivesCheckFlags(const Arguments& arguments);

absl::StatusOr<CheckOptions> ReadCheckFlags(const Arguments& arguments);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_CHECK_FLAGS_H_
