// The commands that tell of the other commands.
#ifndef TENSORWELL_CLIENT_CLI_HELP_COMMANDS_H_
#define TENSORWELL_CLIENT_CLI_HELP_COMMANDS_H_

#include <vector>

#include "client/cli/command.h"

namespace tensorwell::cli {

// Adds `help` and `completion`. They refer to both arguments, which must stay
// where they are.
void AddHelpCommands(std::vector<Command>& commands,
                     const std::vector<Flag>& common_flags);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_HELP_COMMANDS_H_
