#include "client/cli/connection.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/plan_output.h"
#include "client/cli/models/plan_text.h"
#include "client/cli/terminal.h"
#include "client/models/dummy_folder.h"
#include "client/models/file_names.h"

namespace tensorwell::cli {
namespace {

absl::Status RunMake(const Arguments& arguments) {
  if (IsSameFile(arguments.Get("MANIFEST"), arguments.Get("--output"))) {
    return Invalid("the output would replace the manifest; choose another -o");
  }
  if (arguments.Has("--companions") && arguments.Has("--format"))
    return Invalid(
        "--companions writes a folder of shards; leave --format out");
  TW_ASSIGN_OR_RETURN(Manifest manifest,
                      LoadManifest(arguments.Get("MANIFEST")));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  Notes notes;
  TW_RETURN_IF_ERROR(Generate(client, manifest, [&](Generator& generator) {
    if (!arguments.Has("--companions"))
      return SaveToOutput(arguments, generator);
    return SaveDummyFolder(arguments.Get("--output"),
                           arguments.Get("--companions"), generator, notes);
  }));
  for (const std::string& note : notes) Report(note);
  if (const auto kept = KeptNames(manifest); !kept.empty()) {
    Report("left out " + ListTensors(kept) + ": the manifest has no spec");
  }
  return absl::OkStatus();
}

}  // namespace

Command MakeCommand() {
  return {
      .name = "make",
      .summary = "Write the tensors of a manifest, and check its digests",
      .flags = {{.name = "MANIFEST",
                 .help = "A JSON list of named specs",
                 .required = true},
                {.name = "--output",
                 .letter = 'o',
                 .value = "PATH",
                 .help = kTensorsOutputHelp,
                 .required = true},
                LayoutFlag(),
                {.name = "--companions",
                 .value = "FOLDER",
                 .help = "Write a model that loads: the shards, the manifest, "
                         "and this folder's config and tokenizer"}},
      .examples = {"tensorwell make tensors.json -o fixtures.safetensors"},
      .run = RunMake};
}

}  // namespace tensorwell::cli
