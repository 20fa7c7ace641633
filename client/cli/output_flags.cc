#include "client/cli/output_flags.h"

#include <unistd.h>

#include "absl/strings/ascii.h"
#include "client/io/output.h"
#include "core/base/text.h"

namespace tensorwell::cli {

absl::Status Destination::Write(
    absl::FunctionRef<absl::Status(ByteSink&)> write) const {
  return WriteFile(path, write);
}

bool Destination::allows_progress() const {
  return path != "-" || isatty(STDOUT_FILENO) == 0;
}

void AddOutputFlags(Command& command) {
  command.flags.push_back(
      {.name = "--output",
       .letter = 'o',
       .value = "FILE",
       .help = "Write here, in the format of the extension. Default: print.",
       .group = "Output"});
  command.flags.push_back({.name = "--format",
                           .value = "NAME",
                           .help = "One of " + FormatNames() + ".",
                           .choices = FormatNames(),
                           .group = "Output"});
}

absl::StatusOr<Destination> ReadOutputFlags(const Arguments& arguments) {
  const std::string path = arguments.Get("--output", "-");
  TW_ASSIGN_OR_RETURN(const Format format,
                      ChooseOutputFormat(path, arguments.Get("--format")));
  return Destination{path, format};
}

Flag ReportFormatFlag() {
  return {.name = "--format",
          .value = "NAME",
          .help = "text (default) or json.",
          .choices = "text, json"};
}

absl::StatusOr<bool> WantsJson(const Arguments& arguments) {
  const std::string name =
      absl::AsciiStrToLower(arguments.Get("--format", "text"));
  if (name == "text" || name == "json") return name == "json";
  return Invalid("--format: ", Quote(name), " is neither text nor json");
}

}  // namespace tensorwell::cli
