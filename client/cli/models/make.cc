#include "client/cli/connection.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/plan_output.h"
#include "client/cli/models/plan_text.h"
#include "client/cli/terminal.h"
#include "client/models/file_names.h"

namespace tensorwell::cli {
namespace {

absl::Status RunMake(const Arguments& arguments) {
  if (IsSameFile(arguments.Get("MANIFEST"), arguments.Get("--output"))) {
    return Invalid("the output would replace the manifest; choose another -o");
  }
  TW_ASSIGN_OR_RETURN(Manifest manifest,
                      LoadManifest(arguments.Get("MANIFEST")));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_RETURN_IF_ERROR(Generate(client, manifest, [&](Generator& generator) {
    return SaveToOutput(arguments, generator);
  }));
  if (const auto kept = KeptNames(manifest); !kept.empty()) {
    Report("left out " + ListTensors(kept) + ": the manifest has no spec");
  }
  return absl::OkStatus();
}

}  // namespace

Command MakeCommand() {
  return {.name = "make",
          .summary = "Write the tensors of a manifest, and check its digests",
          .flags = {{.name = "MANIFEST",
                     .help = "A JSON list of named specs",
                     .required = true},
                    {.name = "--output",
                     .letter = 'o',
                     .value = "PATH",
                     .help = kTensorsOutputHelp,
                     .required = true},
                    LayoutFlag()},
          .examples = {"tensorwell make tensors.json -o fixtures.safetensors"},
          .run = RunMake};
}

}  // namespace tensorwell::cli
