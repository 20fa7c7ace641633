#include "client/cli/models/plan_output.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "client/cli/models/manifest_path.h"
#include "client/cli/reports.h"
#include "client/cli/terminal.h"
#include "client/models/file_names.h"
#include "client/models/layout.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

// The part of a spec that its tensor does not supply.
std::string StrategyText(v1::TensorSpec spec) {
  spec.clear_shape();
  spec.clear_dtype();
  spec.clear_name();
  return SpecJson(spec);
}

absl::Status PrintPlan(const PlannedTensors& plan) {
  // One very long cell should not widen every row.
  constexpr size_t kWidestColumn = 80;
  std::vector<std::array<std::string, 3>> rows;
  std::array<size_t, 3> widths = {};
  for (const v1::PlannedTensor& tensor : plan) {
    const v1::TensorSpec& spec = tensor.spec();
    rows.push_back({absl::Utf8SafeCEscape(tensor.name()), "", "keep"});
    if (tensor.has_spec()) {
      rows.back()[1] =
          absl::StrCat(InfoOf(spec.dtype()).name, FormatShape(spec.shape()));
      rows.back()[2] = StrategyText(spec);
    }
    for (size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::clamp(rows.back()[i].size(), widths[i], kWidestColumn);
    }
  }
  std::string text;
  for (size_t row = 0; row < rows.size(); ++row) {
    for (size_t i = 0; i < widths.size(); ++i) {
      absl::StrAppendFormat(&text, "%-*s  ", widths[i], rows[row][i]);
    }
    absl::StrAppend(&text, "(", plan[row].reason(), ")\n");
  }
  return Print(text);
}

}  // namespace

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
  return {.name = "--format",
          .value = "FORMAT",
          .help =
              "safetensors, npz, or for a folder onnx-test, perf-analyzer or "
              "the format of its files. Default: by the path"};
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
  return SaveTensors(path, layout, generator);
}

absl::Status Deliver(const Arguments& arguments, const Client& client,
                     const PlannedTensors& plan, Manifest& manifest,
                     GeneratorUser save) {
  if (arguments.Has("--dry-run")) return PrintPlan(plan);
  if (arguments.Has("--output")) {
    TW_RETURN_IF_ERROR(Generate(client, manifest, [&](Generator& generator) {
      if (arguments.Has("--manifest")) generator.RecordDigests();
      return save(generator);
    }));
  }
  if (!arguments.Has("--manifest")) return absl::OkStatus();
  const std::string path = arguments.Get("--manifest");
  // An output folder may have brought a file of that name.
  if (arguments.Has("--output")) TW_RETURN_IF_ERROR(CheckManifestPath(path));
  return SaveManifest(manifest, path);
}

absl::Status Deliver(const Arguments& arguments, const Client& client,
                     const PlannedTensors& plan) {
  Manifest manifest = ManifestOfPlan(plan);
  return Deliver(arguments, client, plan, manifest, [&](Generator& generator) {
    return SaveToOutput(arguments, generator);
  });
}

std::string ListTensors(const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 10;
  std::string text = absl::StrCat(
      names.size(), names.size() == 1 ? " tensor (" : " tensors (");
  for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ", Quote(names[i]));
  }
  return text + (names.size() > kMostNames ? ", ...)" : ")");
}

std::vector<std::string> KeptNames(const Manifest& manifest) {
  std::vector<std::string> names;
  for (const ManifestTensor& tensor : manifest.tensors) {
    if (!tensor.spec) names.push_back(tensor.name);
  }
  return names;
}

}  // namespace tensorwell::cli
