// The `tensorwell` program.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/models/commands.h"
#include "client/cli/selftest/selftest.h"
#include "client/cli/terminal.h"
#include "client/io/output.h"
#include "core/simd/target.h"

namespace tensorwell::cli {
namespace {

absl::Status Run(const std::vector<std::string>& words) {
  RemoveUnfinishedOutputsOnSignal();
  // Whatever gRPC would log comes back in a status too.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  TW_RETURN_IF_ERROR(CapSimdTargetFromEnvironment());
  std::vector<Command> commands = {FillCommand(), DescribeCommand(),
                                   DetCommand()};
  AddModelCommands(commands);
  commands.push_back(InfoCommand());
  commands.push_back(HealthCommand());
  commands.push_back(SelftestCommand());
  return WithCredentialsHint(
      RunCommandLine(commands, ConnectionFlags(), words));
}

int ExitStatusOf(const absl::Status& status) {
  if (status.ok()) return 0;
  if (absl::IsUnavailable(status)) return 3;
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ? 2 : 1;
}

}  // namespace
}  // namespace tensorwell::cli

int main(int argc, char** argv) {
  const absl::Status status = tensorwell::cli::Run({argv + 1, argv + argc});
  if (!status.ok()) tensorwell::cli::Report(status.message());
  // The service's threads may still run, so static objects must stay alive.
  std::fflush(nullptr);
  std::_Exit(tensorwell::cli::ExitStatusOf(status));
}
