#ifndef TENSORWELL_CLIENT_CLI_MODELS_COMMANDS_H_
#define TENSORWELL_CLIENT_CLI_MODELS_COMMANDS_H_

#include <vector>

#include "client/cli/command.h"

namespace tensorwell::cli {

// Appends the commands that work on many named tensors at once.
inline void AddModelCommands(std::vector<Command>& /*commands*/) {}

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_COMMANDS_H_
