// The `tensorwell` program.
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/help_commands.h"
#include "client/cli/models/commands.h"
#include "client/cli/selftest/selftest.h"
#include "client/cli/terminal.h"
#include "client/io/output.h"
#include "client/io/staging.h"
#include "core/base/variables.h"
#include "core/simd/target.h"

namespace tensorwell::cli {
namespace {

absl::Status Run(const std::vector<std::string>& words) {
  RemoveUnfinishedOutputsOnSignal();
  // Whatever gRPC would log comes back in a status too.
  setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  for (const std::string& warning : UnknownVariableWarnings()) Report(warning);
  TW_RETURN_IF_ERROR(CapSimdTargetFromEnvironment());
  std::vector<Command> commands = {FillCommand(), DescribeCommand(),
                                   DetCommand()};
  AddModelCommands(commands);
  commands.push_back(InfoCommand());
  commands.push_back(HealthCommand());
  commands.push_back(SelftestCommand());
  const std::vector<Flag> common_flags = ConnectionFlags();
  AddHelpCommands(commands, common_flags);
  return WithCredentialsHint(RunCommandLine(commands, common_flags, words));
}

int ExitStatusOf(const absl::Status& status) {
  if (status.ok()) return 0;
  if (absl::IsUnavailable(status)) return 3;
  return absl::IsInvalidArgument(status) || absl::IsNotFound(status) ? 2 : 1;
}

// The service's threads may still run, so static objects must stay alive.
[[noreturn]] void Exit(int status) {
  std::fflush(nullptr);
  std::_Exit(status);
}

// For an exception on any thread. It says why without needing memory.
[[noreturn]] void ExitOnException() {
  try {
    if (std::current_exception() == nullptr) std::abort();
    throw;
  } catch (const std::bad_alloc&) {
    std::fputs("tensorwell: the process ran out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tensorwell: %s\n", error.what());
  }
  Staging::RemoveAllForExit();
  Exit(1);
}

}  // namespace
}  // namespace tensorwell::cli

int main(int argc, char** argv) {
  std::set_terminate(tensorwell::cli::ExitOnException);
  try {
    const absl::Status status = tensorwell::cli::Run({argv + 1, argv + argc});
    if (!status.ok()) tensorwell::cli::Report(status.message());
    tensorwell::cli::Exit(tensorwell::cli::ExitStatusOf(status));
  } catch (...) {
    // Unwinding has freed memory and locks, and removed most staged files.
    tensorwell::cli::ExitOnException();
  }
}
