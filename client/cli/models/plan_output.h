// What becomes of a plan: files, a manifest, or a listing.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_PLAN_OUTPUT_H_
#define TENSORWELL_CLIENT_CLI_MODELS_PLAN_OUTPUT_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cli/command.h"
#include "client/cpp/client.h"
#include "client/models/generator.h"
#include "client/models/manifest.h"

namespace tensorwell::cli {

using PlannedTensors = std::vector<v1::PlannedTensor>;
using GeneratorUser = absl::FunctionRef<absl::Status(Generator&)>;

// --output, --manifest and --dry-run.
void AddDeliveryFlags(Command& command, const std::string& output_help);

// The --format of tensors that are no model, and the help of their --output.
Flag LayoutFlag();
inline constexpr char kTensorsOutputHelp[] =
    "A .safetensors, .gguf or .npz file, or a folder (by default of .npy "
    "files)";

// Refuses a command line that asks for nothing, or whose manifest would replace
// `input` or the output.
absl::Status CheckDeliveryFlags(const Arguments& arguments,
                                const std::string& input);

// Runs `use` on a generator of `manifest`, under a progress bar.
absl::Status Generate(const Client& client, Manifest& manifest,
                      GeneratorUser use);

// Writes tensors to --output, in the layout of --format.
absl::Status SaveToOutput(const Arguments& arguments, Generator& generator);

// Does what those flags ask. `manifest` is that of `plan`, and `save` writes
// --output.
absl::Status Deliver(const Arguments& arguments, const Client& client,
                     const PlannedTensors& plan, Manifest& manifest,
                     GeneratorUser save);

// The same with SaveToOutput.
absl::Status Deliver(const Arguments& arguments, const Client& client,
                     const PlannedTensors& plan);

// The names of the tensors that have no spec.
std::vector<std::string> KeptNames(const Manifest& manifest);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_PLAN_OUTPUT_H_
