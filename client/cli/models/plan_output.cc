#include "client/cli/models/plan_output.h"

#include <filesystem>

#include "client/cli/fixed_sum.h"
#include "client/cli/models/manifest_path.h"
#include "client/cli/models/plan_text.h"
#include "client/cli/terminal.h"
#include "client/models/file_arrangement.h"
#include "client/models/file_names.h"
#include "core/base/text.h"

namespace tensorwell::cli {

void AddDeliveryFlags(Command& command, const std::string& output_help) {
  command.flags.insert(
      command.flags.end(),
      {{.name = "--output",
        .letter = 'o',
        .value = "PATH",
        .help = output_help},
       {.name = "--manifest",
        .value = "FILE",
        .help = "Write a manifest of the tensors; with --output, a pinned one"},
       {.name = "--dry-run", .help = "Print the plan and write nothing"}});
}

Flag LayoutFlag() {
  return {
      .name = "--format",
      .value = "FORMAT",
      .help =
          "safetensors, gguf, npz, or for a folder onnx-test, perf-analyzer or "
          "the format of its files. Default: by the path",
      .choices = FormatNames() + ", onnx-test, perf-analyzer"};
}

absl::Status CheckDeliveryFlags(const Arguments& arguments,
                                const std::string& input) {
  if (!arguments.Has("--manifest")) {
    return arguments.Has("--output") || arguments.Has("--dry-run")
               ? absl::OkStatus()
               : Invalid("give -o PATH, --manifest FILE or --dry-run");
  }
  const std::filesystem::path manifest = arguments.Get("--manifest");
  for (const std::filesystem::path other : {input, arguments.Get("--output")}) {
    if (IsSameFile(manifest, other) ||
        manifest.lexically_normal() == other.lexically_normal()) {
      return Invalid(
          "--manifest ", Quote(manifest.string()),
          " needs a name of its own, not that of a model or an output");
    }
  }
  return CheckManifestPath(manifest.string(), arguments.Get("--output"));
}

absl::Status Generate(const Client& client, Manifest& manifest,
                      GeneratorUser use) {
  TW_ASSIGN_OR_RETURN(Generator generator, Generator::Create(client, manifest));
  Progress progress(generator.total_bytes());
  generator.OnProgress([&](size_t bytes) { progress.Advance(bytes); });
  return use(generator);
}

absl::Status SaveToOutput(const Arguments& arguments, Generator& generator) {
  const std::string path = arguments.Get("--output");
  TW_ASSIGN_OR_RETURN(
      const Layout layout,
      ChooseLayout(path, arguments.Get("--format"), generator.manifest()));
  if (const auto warning = layout.Warning(generator.manifest())) {
    Report("warning: " + *warning);
  }
  return SaveTensors(path, layout, generator);
}

absl::Status Deliver(const Arguments& arguments, const Client& client,
                     const PlannedTensors& plan, Manifest& manifest,
                     GeneratorUser save) {
  for (const v1::PlannedTensor& tensor : plan) {
    TW_RETURN_IF_ERROR(
        InTensor(tensor.name(), CheckSumSurvives(client, tensor.spec())));
  }
  if (arguments.Has("--dry-run")) return Print(PlanText(plan));
  if (!arguments.Has("--manifest")) return Generate(client, manifest, save);
  const std::string path = arguments.Get("--manifest");
  if (!arguments.Has("--output")) return SaveManifest(manifest, path);

  // The output may replace its input, so the manifest is written whole first.
  StagedManifest staged;
  const auto stage = [&] { return staged.Write(manifest, path); };
  if (IndicesWithSpec(manifest).empty()) TW_RETURN_IF_ERROR(stage());
  TW_RETURN_IF_ERROR(Generate(client, manifest, [&](Generator& generator) {
    generator.RecordDigests();
    generator.AfterLastTensor(stage);
    return save(generator);
  }));
  // An output folder may have brought a file of that name.
  TW_RETURN_IF_ERROR(CheckReplacesOnlyAManifest(path));
  return staged.Commit();
}

absl::Status Deliver(const Arguments& arguments, const Client& client,
                     const PlannedTensors& plan) {
  Manifest manifest = ManifestOfPlan(plan);
  return Deliver(arguments, client, plan, manifest, [&](Generator& generator) {
    return SaveToOutput(arguments, generator);
  });
}

std::vector<std::string> KeptNames(const Manifest& manifest) {
  std::vector<std::string> names;
  for (const ManifestTensor& tensor : manifest.tensors) {
    if (!tensor.spec) names.push_back(tensor.name);
  }
  return names;
}

}  // namespace tensorwell::cli
