// Commands and their flags, as plain data.
//
//   Command{.name = "pin",
//           .summary = "Record the digests of a manifest's tensors",
//           .flags = {{.name = "MANIFEST", .help = "...", .required = true},
//                     {.name = "--output", .letter = 'o', .value = "PATH"},
//                     {.name = "--dry-run", .help = "..."}},
//           .examples = {"tensorwell pin tensors.json"},
//           .run = RunPin};
#ifndef TENSORWELL_CLIENT_CLI_COMMAND_H_
#define TENSORWELL_CLIENT_CLI_COMMAND_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/status.h"

namespace tensorwell::cli {

struct Flag {
  // "--seed"; a name without dashes, "FILE", is a positional argument.
  std::string name;
  char letter = 0;  // Its short form, if any.
  // What the help calls its value, such as "N". Empty: a switch.
  std::string value = {};
  std::string help = {};
  std::string choices = {};  // What a shell completes, such as "text, json".
  bool required = false;
  bool repeated = false;
  std::string environment = {};  // The variable that stands in for it.
  std::string group = {};        // Its heading in the help.
};

// What a command line gave, by Flag::name.
struct Arguments {
  bool Has(const std::string& flag) const { return values.contains(flag); }

  // The flag's value, or `fallback` if it was not given.
  std::string Get(const std::string& flag,
                  const std::string& fallback = "") const;

  // The values of a repeated flag, in order.
  std::vector<std::string> All(const std::string& flag) const;

  // The value as `parse` reads it (see values.h), with the flag's name in an
  // error: Parse("--seed", ParseUint64, uint64_t{0}).
  template <typename T>
  absl::StatusOr<T> Parse(const std::string& flag,
                          absl::StatusOr<T> (*parse)(absl::string_view),
                          std::type_identity_t<T> fallback = {}) const {
    if (!Has(flag)) return fallback;
    absl::StatusOr<T> parsed = parse(Get(flag));
    if (!parsed.ok()) return InContext(flag, parsed.status());
    return parsed;
  }

  std::map<std::string, std::vector<std::string>> values;
  // Switches given as false, as in --shuffle=false. They are not in `values`.
  std::set<std::string> switched_off;
  // The name of the variant that was chosen, if any.
  std::string variant;
};

// A word after a command that brings more flags: a strategy.
struct Variant {
  std::string name;
  std::string summary = {};
  std::vector<Flag> flags = {};
};

struct Command {
  std::string name;
  std::string summary = {};  // One line, without a full stop.
  std::vector<Flag> flags = {};
  std::vector<Variant> variants = {};
  std::vector<std::string> examples = {};  // Whole command lines.
  // An error is printed, and gives exit status 2 if it is INVALID_ARGUMENT or
  // NOT_FOUND (bad usage or input), else 1.
  std::function<absl::Status(const Arguments&)> run = {};
};

// Runs the command that `words` name, or prints help. Every command also takes
// `common_flags`.
absl::Status RunCommandLine(const std::vector<Command>& commands,
                            const std::vector<Flag>& common_flags,
                            const std::vector<std::string>& words);

// Reads `line`, split as a shell would, against the flags and variants of
// `command`.
absl::StatusOr<Arguments> ParseArguments(const Command& command,
                                         const std::string& line);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_COMMAND_H_
