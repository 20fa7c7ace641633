// Specs on the command line: a strategy and its flags, or --spec.
#ifndef TENSORWELL_CLIENT_CLI_SPEC_FLAGS_H_
#define TENSORWELL_CLIENT_CLI_SPEC_FLAGS_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/command.h"
#include "client/cli/operand_flags.h"
#include "tensorwell/v1/plan.pb.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell::cli {

// Gives `command` a variant per strategy, and --spec, --shape, --dtype, --seed,
// --name and --specials.
void AddSpecFlags(Command& command);

// What those flags give. With --spec, the others replace its fields.
absl::StatusOr<SpecInput> ReadSpecInput(const Arguments& arguments);

// The same, whole.
absl::StatusOr<v1::TensorSpec> ReadSpecFlags(const Arguments& arguments);

// The value of --spec: JSON text, the path of a file of it, or "-" for standard
// input.
absl::StatusOr<v1::TensorSpec> ReadSpec(absl::string_view json_or_path);

// A strategy in one string: "normal --std 0.02 --seed 3 --specials 0.01".
absl::StatusOr<v1::Initializer> ParseInitializer(absl::string_view text);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_SPEC_FLAGS_H_
