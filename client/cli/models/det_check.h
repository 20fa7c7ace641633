// The flags of `verify` that compare a tensor with the determinants of
// matrices.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_DET_CHECK_H_
#define TENSORWELL_CLIENT_CLI_MODELS_DET_CHECK_H_

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/cpp/client.h"
#include "client/cpp/derived.h"
#include "client/formats/tensor.h"

namespace tensorwell::cli {

void AddDetOfFlags(Command& command);

bool GivesDetOfFlags(const Arguments& arguments);

struct DetOf {
  derived::Operand matrices;
  TensorInfo determinants;  // For a file that does not tell its own.
};

absl::StatusOr<DetOf> ReadDetOfFlags(const Arguments& arguments,
                                     const Client& client);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_DET_CHECK_H_
