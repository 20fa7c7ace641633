// The commands that work on one tensor, or ask about the service.
#ifndef TENSORWELL_CLIENT_CLI_COMMANDS_H_
#define TENSORWELL_CLIENT_CLI_COMMANDS_H_

#include "client/cli/command.h"

namespace tensorwell::cli {

Command FillCommand();
Command DescribeCommand();
Command DetCommand();
Command InfoCommand();
Command HealthCommand();

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_COMMANDS_H_
