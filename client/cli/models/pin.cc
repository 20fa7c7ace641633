#include <string>
#include <vector>

#include "client/cli/connection.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/manifest_path.h"
#include "client/cli/models/plan_output.h"
#include "client/cli/models/plan_text.h"
#include "client/cli/terminal.h"

namespace tensorwell::cli {
namespace {

absl::Status RunPin(const Arguments& arguments) {
  const std::string path = arguments.Get("MANIFEST");
  TW_ASSIGN_OR_RETURN(const Manifest before, LoadManifest(path));
  if (arguments.Has("--output")) {
    TW_RETURN_IF_ERROR(CheckManifestPath(arguments.Get("--output")));
  }
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  Manifest after = before;
  TW_RETURN_IF_ERROR(PinDigests(client, after));
  TW_RETURN_IF_ERROR(SaveManifest(after, arguments.Get("--output", path)));

  std::vector<std::string> changed;
  for (size_t i = 0; i < before.tensors.size(); ++i) {
    const ManifestTensor& old = before.tensors[i];
    if (!old.sha256.empty() && old.sha256 != after.tensors[i].sha256) {
      changed.push_back(old.name);
    }
  }
  if (!changed.empty())
    Report("replaced the digest of " + ListTensors(changed));
  return absl::OkStatus();
}

}  // namespace

Command PinCommand() {
  return {.name = "pin",
          .summary = "Record the digests of a manifest's tensors in it",
          .flags = {{.name = "MANIFEST",
                     .help = "The manifest to rewrite",
                     .required = true},
                    {.name = "--output",
                     .letter = 'o',
                     .value = "FILE",
                     .help = "Write the pinned manifest here instead"}},
          .examples = {"tensorwell pin tensors.json"},
          .run = RunPin};
}

}  // namespace tensorwell::cli
