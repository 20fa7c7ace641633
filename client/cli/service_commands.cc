#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/output_flags.h"
#include "client/cli/reports.h"
#include "client/cli/terminal.h"

namespace tensorwell::cli {
namespace {

absl::Status RunInfo(const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(const bool json, WantsJson(arguments));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const v1::GetInfoResponse info, client.GetInfo());
  return Print(json ? InfoJson(info) : InfoText(info));
}

absl::Status RunHealth(const Arguments& given) {
  Arguments arguments = given;
  // A probe must not hang on a server that has stopped.
  arguments.values.try_emplace("--timeout", 1, "5s");
  const std::string address = arguments.Get("--server");
  TW_ASSIGN_OR_RETURN(
      const Client client,
      Dial(address.empty() ? "127.0.0.1:50051" : address, arguments));
  const absl::Status health = client.CheckHealth();
  // A server that is away is this command's finding, and so has exit status 1.
  if (absl::IsUnavailable(health)) {
    return absl::FailedPreconditionError(health.message());
  }
  TW_RETURN_IF_ERROR(health);
  return Print("serving\n");
}

}  // namespace

Command InfoCommand() {
  return {.name = "info",
          .summary = "Show the service's version, limits and example requests",
          .flags = {ReportFormatFlag()},
          .examples = {"tensorwell info"},
          .run = RunInfo};
}

Command HealthCommand() {
  return {
      .name = "health",
      .summary = "Check that a server is serving, by default 127.0.0.1:50051",
      .examples = {"tensorwell health --server 127.0.0.1:50051"},
      .run = RunHealth};
}

}  // namespace tensorwell::cli
