#include <unistd.h>

#include <optional>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/describe/stored.h"
#include "client/cli/fill/slice.h"
#include "client/cli/input.h"
#include "client/cli/output_flags.h"
#include "client/cli/reports.h"
#include "client/cli/spec_flags.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/models/file_names.h"
#include "core/base/text.h"
#include "core/stats/histogram.h"

namespace tensorwell::cli {
namespace {

constexpr int kDefaultBins = 20;
constexpr int kPipeColumns = 80;

// What to measure. A table has a line for each tensor, and so no room for the
// digest and the histogram that --stats would bring.
absl::StatusOr<v1::DescribeRequest> ReadMeasures(const Arguments& arguments,
                                                 bool for_table) {
  if (for_table && arguments.Has("--bins")) {
    return Invalid(
        "a histogram is drawn for one tensor; name it with --tensor, or use "
        "--format json");
  }
  v1::DescribeRequest request;
  request.set_statistics(arguments.Has("--stats"));
  const bool wants_all = request.statistics() && !for_table;
  request.set_sha256(wants_all || arguments.Has("--sha256"));
  TW_ASSIGN_OR_RETURN(
      const uint64_t bins,
      arguments.Parse("--bins", ParseUint64, wants_all ? kDefaultBins : 0));
  if (bins > Bins::kMost)
    return Invalid("--bins must be at most ", Bins::kMost);
  request.set_histogram_bins(static_cast<int>(bins));
  return request;
}

absl::StatusOr<v1::DescribeResponse> DescribeWithProgress(
    const Client& client, const v1::DescribeRequest& request) {
  std::optional<Progress> bar;
  double done = 0;
  return client.Describe(request, [&](const v1::DescribeProgress& progress) {
    if (!bar) bar.emplace(progress.total_bytes());
    if (progress.done_bytes() <= done) return;
    bar->Advance(static_cast<uint64_t>(progress.done_bytes() - done));
    done = progress.done_bytes();
  });
}

absl::StatusOr<std::vector<Description>> DescribeSpec(
    const Arguments& arguments) {
  for (const char* flag : {"--tensor", "--input-format"}) {
    if (arguments.Has(flag)) return Invalid(flag, " needs a FILE");
  }
  TW_ASSIGN_OR_RETURN(v1::DescribeRequest request,
                      ReadMeasures(arguments, /*for_table=*/false));
  TW_ASSIGN_OR_RETURN(*request.mutable_slice(),
                      arguments.Parse("--slice", ParseSlice));
  TW_ASSIGN_OR_RETURN(const SpecInput input, ReadSpecInput(arguments));
  const bool measures = request.sha256() || request.histogram_bins() > 0;
  TW_ASSIGN_OR_RETURN(*request.mutable_spec(),
                      measures ? input.Whole() : input.Outline());
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  const bool shows_progress = measures && isatty(STDERR_FILENO) != 0;
  TW_ASSIGN_OR_RETURN(const v1::DescribeResponse facts,
                      shows_progress ? DescribeWithProgress(client, request)
                                     : client.Describe(request));
  return std::vector<Description>{
      {.dtype = std::string(InfoOf(facts.spec().dtype()).name),
       .facts = facts}};
}

absl::Status ReportLeftOut(const std::string& folder) {
  TW_ASSIGN_OR_RETURN(const auto files, FilesLeftOut(folder));
  if (files.empty()) return absl::OkStatus();
  Report(absl::StrCat(
      "left out ", Quote(files.front()),
      files.size() > 1 ? absl::StrCat(" and ", files.size() - 1, " more") : "",
      "; describe such a file by itself"));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Description>> DescribeFile(
    const Arguments& arguments, bool json) {
  const std::string path = arguments.Get("FILE");
  if (path != "-" && path.find_first_of("./") == std::string::npos &&
      access(path.c_str(), F_OK) != 0) {
    return Invalid(Quote(path),
                   " is no strategy, and no file; --help lists the strategies");
  }
  if (!arguments.variant.empty()) {
    return Invalid("give a FILE or a strategy, not both");
  }
  for (const char* flag : {"--spec", "--name", "--seed", "--specials",
                           "--special-values", "--slice"}) {
    if (arguments.Has(flag))
      return Invalid("give a FILE or ", flag, ", not both");
  }
  constexpr InputFlags kFlags = {.dtype = "--dtype", .shape = "--shape"};
  TW_ASSIGN_OR_RETURN(const ReadOptions options, kFlags.Read(arguments));
  TW_ASSIGN_OR_RETURN(const auto tensors, ListStoredTensors(path, options));
  if (IsFolder(path) && !options.name) TW_RETURN_IF_ERROR(ReportLeftOut(path));
  TW_ASSIGN_OR_RETURN(const v1::DescribeRequest wanted,
                      ReadMeasures(arguments, !json && tensors.size() != 1));
  std::vector<Description> descriptions;
  for (const StoredTensor& tensor : tensors) {
    TW_ASSIGN_OR_RETURN(Description found, DescribeHeader(tensor.info));
    TW_RETURN_IF_ERROR(
        kFlags.CheckAgree(options, found.dtype, found.facts.shape()));
    descriptions.push_back(std::move(found));
  }
  TW_RETURN_IF_ERROR(
      MeasureStored(tensors, wanted, absl::MakeSpan(descriptions)));
  return descriptions;
}

absl::Status RunDescribe(const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(const bool json, WantsJson(arguments));
  TW_ASSIGN_OR_RETURN(const std::vector<Description> tensors,
                      arguments.Has("FILE") ? DescribeFile(arguments, json)
                                            : DescribeSpec(arguments));
  if (json) return Print(DescriptionJson(tensors));
  const int columns = TerminalColumns(STDOUT_FILENO);
  return Print(DescriptionText(tensors, columns > 0 ? columns : kPipeColumns));
}

}  // namespace

Command DescribeCommand() {
  Command command = {
      .name = "describe",
      .summary = "Say what a file holds or a spec means, and measure it",
      .flags = {{.name = "FILE",
                 .help = "A tensor file, a model or a folder, in place of a "
                         "spec. Raw bytes and text take --dtype and --shape."},
                {.name = "--tensor",
                 .value = "NAME",
                 .help = "Which tensor, if FILE has several."},
                {.name = "--input-format",
                 .value = "NAME",
                 .help = "If not that of the extension.",
                 .choices = FormatNames()},
                SliceFlag(),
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
           "tensorwell describe weights.safetensors --stats",
           "tensorwell describe uniform --dtype uint8 --low -5 --high 1e9",
           "tensorwell describe normal --shape 64 --sha256 --format json"},
      .run = RunDescribe};
  AddSpecFlags(command);
  return command;
}

}  // namespace tensorwell::cli
