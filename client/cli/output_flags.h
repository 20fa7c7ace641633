// Where a command's result goes, and in which format.
#ifndef TENSORWELL_CLIENT_CLI_OUTPUT_FLAGS_H_
#define TENSORWELL_CLIENT_CLI_OUTPUT_FLAGS_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/formats/format.h"
#include "client/io/bytes.h"

namespace tensorwell::cli {

struct Destination {
  // Runs `write` on a file that appears whole or not at all.
  absl::Status Write(absl::FunctionRef<absl::Status(ByteSink&)> write) const;

  // A progress bar would mix with output on the same terminal.
  bool allows_progress() const;

  std::string path;  // "-" is standard output.
  Format format;
};

// -o and --format, for a tensor.
void AddOutputFlags(Command& command);
absl::StatusOr<Destination> ReadOutputFlags(const Arguments& arguments);

// --format, for a report that is text or JSON.
Flag ReportFormatFlag();
absl::StatusOr<bool> WantsJson(const Arguments& arguments);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_OUTPUT_FLAGS_H_
