#include <pthread.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>

#include "core/base/printable.h"
#include "core/base/status.h"
#include "core/simd/target.h"
#include "server/program/flags.h"
#include "server/server.h"

namespace tensorwell::server {
namespace {

absl::Status Serve(int argc, const char* const* argv) {
  TW_ASSIGN_OR_RETURN(Invocation invocation, ParseFlags(argc, argv));
  if (!invocation.answer.empty()) {
    std::cout << invocation.answer;
    return absl::OkStatus();
  }
  TW_RETURN_IF_ERROR(CapSimdTargetFromEnvironment());

  // Blocked before any thread starts, so that only sigwait takes them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  // Whoever read the first line or the log may have gone.
  std::signal(SIGPIPE, SIG_IGN);

  invocation.options.log = &std::cerr;
  // gRPC writes lines of its own there, which are not JSON.
  if (invocation.options.log_format == LogFormat::kJson) {
    setenv("GRPC_VERBOSITY", "NONE", /*overwrite=*/0);
  }
#ifdef TENSORWELL_GRPC_EXPERIMENTS
  setenv("GRPC_EXPERIMENTS", TENSORWELL_GRPC_EXPERIMENTS, /*overwrite=*/0);
#endif
  TW_ASSIGN_OR_RETURN(const auto server, Server::Start(invocation.options));
  std::cout << "listening on " << server->address() << '\n' << std::flush;

  int received = 0;
  sigwait(&stop_signals, &received);
  // A second Ctrl-C ends the process at once.
  sigdelset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);
  server->Shutdown(invocation.grace);
  return absl::OkStatus();
}

}  // namespace
}  // namespace tensorwell::server

int main(int argc, char** argv) try {
  const absl::Status status = tensorwell::server::Serve(argc, argv);
  if (status.ok()) return 0;
  std::cerr << "tensorwell-server: " << tensorwell::Printable(status.message())
            << "\n";
  return absl::IsInvalidArgument(status) ? 2 : 1;
} catch (const std::exception& error) {
  std::cerr << "tensorwell-server: " << tensorwell::Printable(error.what())
            << "\n";
  return 1;
}
