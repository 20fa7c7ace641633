#include <unistd.h>

#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/fill/slice.h"
#include "client/cli/output_flags.h"
#include "client/cli/reports.h"
#include "client/cli/spec_flags.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"

namespace tensorwell::cli {
namespace {

constexpr int kDefaultBins = 20;
constexpr int kMaxBins = 4096;
constexpr int kPipeColumns = 80;

absl::StatusOr<v1::DescribeRequest> ReadRequest(const Arguments& arguments) {
  v1::DescribeRequest request;
  const bool stats = arguments.Has("--stats");
  request.set_statistics(stats);
  request.set_sha256(stats || arguments.Has("--sha256"));
  TW_ASSIGN_OR_RETURN(
      const uint64_t bins,
      arguments.Parse("--bins", ParseUint64, stats ? kDefaultBins : 0));
  if (bins > kMaxBins) return Invalid("--bins must be at most ", kMaxBins);
  request.set_histogram_bins(static_cast<int>(bins));
  TW_ASSIGN_OR_RETURN(*request.mutable_slice(),
                      arguments.Parse("--slice", ParseSlice));
  TW_ASSIGN_OR_RETURN(const SpecInput input, ReadSpecInput(arguments));
  TW_ASSIGN_OR_RETURN(*request.mutable_spec(), request.sha256() || bins > 0
                                                   ? input.Whole()
                                                   : input.Outline());
  return request;
}

absl::Status RunDescribe(const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(const bool json, WantsJson(arguments));
  TW_ASSIGN_OR_RETURN(const v1::DescribeRequest request,
                      ReadRequest(arguments));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const auto description, client.Describe(request));
  if (json) return Print(DescriptionJson(description));
  const int columns = TerminalColumns(STDOUT_FILENO);
  return Print(
      DescriptionText(description, columns > 0 ? columns : kPipeColumns));
}

}  // namespace

Command DescribeCommand() {
  Command command = {
      .name = "describe",
      .summary = "Say what a spec means, and measure its tensor",
      .flags = {SliceFlag(),
                {.name = "--stats",
                 .help = "Compute the SHA-256, statistics and a histogram."},
                {.name = "--sha256",
                 .help = "Compute the SHA-256 of the bytes."},
                {.name = "--bins",
                 .value = "N",
                 .help = "The most bins in the histogram. With --stats, 20."},
                ReportFormatFlag()},
      .examples =
          {"tensorwell describe normal --shape 1e6 --stats",
           "tensorwell describe uniform --dtype uint8 --low -5 --high 1e9",
           "tensorwell describe normal --shape 64 --sha256 --format json"},
      .run = RunDescribe};
  AddSpecFlags(command);
  return command;
}

}  // namespace tensorwell::cli
