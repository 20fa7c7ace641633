// The commands that work on many named tensors at once.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_COMMANDS_H_
#define TENSORWELL_CLIENT_CLI_MODELS_COMMANDS_H_

#include <vector>

#include "client/cli/command.h"

namespace tensorwell::cli {

Command ReinitCommand();
Command InputsCommand();
Command ExposeCommand();
Command SparseCommand();
Command QuantizedCommand();
Command MakeCommand();
Command PinCommand();
Command VerifyCommand();

inline void AddModelCommands(std::vector<Command>& commands) {
  commands.insert(
      commands.end(),
      {ReinitCommand(), InputsCommand(), ExposeCommand(), SparseCommand(),
       QuantizedCommand(), MakeCommand(), PinCommand(), VerifyCommand()});
}

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_COMMANDS_H_
