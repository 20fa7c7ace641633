#include "client/models/verify.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "absl/strings/strip.h"
#include "client/cli/connection.h"
#include "client/cli/input.h"
#include "client/cli/models/check_flags.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/det_check.h"
#include "client/cli/models/plan_text.h"
#include "client/cli/models/verdict_json.h"
#include "client/cli/spec_flags.h"
#include "client/cli/terminal.h"
#include "client/formats/tensor_file.h"
#include "client/models/file_names.h"
#include "client/models/generator.h"
#include "client/models/stored_tensors.h"
#include "core/base/text.h"
#include "core/tensor/spec_defaults.h"

namespace tensorwell::cli {
namespace {

bool GivesSpec(const Arguments& arguments) {
  Command spec_flags{.name = ""};
  AddSpecFlags(spec_flags);
  return !arguments.variant.empty() ||
         std::any_of(
             spec_flags.flags.begin(), spec_flags.flags.end(),
             [&](const Flag& flag) { return arguments.Has(flag.name); });
}

// The tensors of --manifest that --tensor picks.
absl::StatusOr<Manifest> ReadManifestFlags(const Arguments& arguments) {
  TW_ASSIGN_OR_RETURN(Manifest manifest,
                      LoadManifest(arguments.Get("--manifest")));
  if (!arguments.Has("--tensor")) return manifest;
  const std::vector<std::string> names = arguments.All("--tensor");
  std::set<std::string> wanted(names.begin(), names.end());
  // The others keep their places, by which an ONNX test folder names its files.
  for (ManifestTensor& tensor : manifest.tensors) {
    if (!tensor.spec || wanted.erase(tensor.name) == 0) tensor.spec.reset();
  }
  if (wanted.empty()) return manifest;
  return Invalid("--tensor: the manifest has no spec for ",
                 Quote(*wanted.begin()));
}

// A manifest of the one spec that the flags give.
absl::StatusOr<Manifest> ReadOneSpec(const Arguments& arguments) {
  if (arguments.All("--tensor").size() > 1) {
    return Invalid("a spec describes one --tensor; use a manifest for more");
  }
  TW_ASSIGN_OR_RETURN(const v1::TensorSpec spec, ReadSpecFlags(arguments));
  return Manifest{{{arguments.Get("--tensor", spec.name()), spec}}};
}

// `options` has what is known of the tensor, which may spare a pipe its copy.
absl::StatusOr<TensorFile> OpenFileArgument(const Arguments& arguments,
                                            ReadOptions options) {
  const std::string path = arguments.Get("FILE");
  if (IsFolderOrModel(path)) {
    return Invalid(Quote(path),
                   " is no tensor file; name the tensor's own file");
  }
  if (arguments.Has("--format")) {
    TW_ASSIGN_OR_RETURN(options.format,
                        arguments.Parse("--format", ParseFormat));
  }
  options.in_order = true;
  return TensorFile::Open(path, options);
}

// The one tensor of `file` that should be called `name`.
absl::StatusOr<TensorReader> ReadStored(const Arguments& arguments,
                                        const TensorFile& file,
                                        const std::string& name,
                                        ReadOptions options) {
  if (!name.empty()) options.name = name;
  absl::StatusOr<TensorReader> stored = file.Read(options);
  // The spec's name picks a stream; an only tensor may be stored under another.
  if (!stored.ok() && options.name && !arguments.Has("--tensor")) {
    options.name.reset();
    stored = file.Read(options);
  }
  return stored;
}

// Gives the tensor's spec the shape and dtype that it lacks and that are
// stored, in `file` or else in a folder or model. Comparing will report what is
// amiss.
void TakeStoredDefaults(const Arguments& arguments,
                        const std::optional<TensorFile>& file,
                        ManifestTensor& tensor) {
  v1::TensorSpec& spec = *tensor.spec;
  const bool takes_dtype = spec.dtype() == v1::DTYPE_UNSPECIFIED &&
                           (!file || file->codec().stores_dtype());
  const bool takes_shape = spec.shape().empty() && !IsDerived(spec);
  if (!takes_dtype && !takes_shape) return;
  const auto take = [&](const TensorInfo& info) {
    DefaultTo(info.shape, takes_dtype ? info.dtype : spec.dtype(), spec);
  };
  if (file) {
    const auto stored =
        ReadStored(arguments, *file, tensor.name, {.dtype = spec.dtype()});
    if (stored.ok()) take(stored->info());
  } else if (const auto listed = ListStoredTensors(arguments.Get("FILE"),
                                                   {.name = tensor.name});
             listed.ok()) {
    take(listed->front().info);
  }
}

absl::StatusOr<Verdict> Compare(const Arguments& arguments, Manifest& manifest,
                                const CheckOptions& options) {
  const std::string path = arguments.Get("FILE");
  std::optional<TensorFile> file;
  if (!arguments.Has("--manifest")) {
    if (!IsFolderOrModel(path)) {
      const v1::TensorSpec& spec = *manifest.tensors.front().spec;
      ReadOptions known = {.dtype = spec.dtype()};
      if (!spec.shape().empty())
        known.shape.emplace(spec.shape().begin(), spec.shape().end());
      TW_ASSIGN_OR_RETURN(file, OpenFileArgument(arguments, known));
    }
    TakeStoredDefaults(arguments, file, manifest.tensors.front());
  }
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const Generator generator,
                      Generator::Create(client, manifest));
  Progress progress(generator.total_bytes());
  const Expectation expected = {client, manifest, generator.infos(), options,
                                [&](size_t bytes) { progress.Advance(bytes); }};
  if (!file) return VerifyTensors(path, arguments.Get("--format"), expected);
  const TensorInfo& info = expected.infos.front();
  TW_ASSIGN_OR_RETURN(const TensorReader stored,
                      ReadStored(arguments, *file, info.name,
                                 {.dtype = info.dtype, .shape = info.shape}));
  TW_ASSIGN_OR_RETURN(const Finding finding, VerifyTensor(stored, expected, 0));
  return Verdict{.findings = {finding}, .unlisted = {}};
}

absl::Status Outcome(bool passed, const std::string& path) {
  if (passed) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(Quote(path), " fails the check"));
}

// Prints what is wrong. With a tolerance, a tensor that is alone gets its
// verdict in any case.
absl::Status PrintVerdict(const Arguments& arguments,
                          const std::vector<Finding>& findings) {
  const std::string path = arguments.Get("FILE");
  const bool is_alone = !arguments.Has("--manifest") && !IsFolderOrModel(path);
  const bool has_tolerance =
      is_alone && GivesCheckFlags(arguments) && !arguments.Has("--bit-exact");
  const bool is_one = findings.size() == 1;
  size_t differing = 0;
  std::string text;
  for (const Finding& finding : findings) {
    differing += finding.passed() ? 0 : 1;
    if (finding.passed() && (!is_alone || finding.text().empty())) continue;
    absl::StrAppend(&text, is_alone ? "" : Quote(finding.result()) + ": ",
                    finding.text(), "\n");
  }
  if (differing == 0 && !has_tolerance) {
    absl::StrAppend(&text, findings.size(),
                    is_one ? " tensor matches\n" : " tensors match\n");
  }
  if (arguments.Has("--json")) {
    v1::CheckResponse summary = Summary(findings);
    summary.set_passed(differing == 0);
    summary.set_text(std::string(absl::StripSuffix(text, "\n")));
    text = VerdictJson(summary);
  }
  TW_RETURN_IF_ERROR(Print(text));
  if (differing == 0 || has_tolerance) return Outcome(differing == 0, path);
  return absl::DataLossError(absl::StrCat(Quote(path), " differs in ",
                                          differing, " of ", findings.size(),
                                          is_one ? " tensor" : " tensors"));
}

absl::Status RunModelCheck(const Arguments& arguments) {
  if (arguments.Has("--manifest") || arguments.Has("--tensor") ||
      GivesSpec(arguments) || GivesDetOfFlags(arguments)) {
    return Invalid(
        "--model says what all results should be, so it takes no "
        "spec, --manifest, --det-of or --tensor");
  }
  ModelRun run = {.model = arguments.Get("--model"),
                  .inputs = std::nullopt,
                  .results = arguments.Get("FILE"),
                  .format_name = arguments.Get("--format")};
  if (arguments.Has("--inputs")) run.inputs = arguments.Get("--inputs");
  TW_ASSIGN_OR_RETURN(const CheckOptions options, ReadCheckFlags(arguments));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const ModelVerdict answer,
                      VerifyResults(client, run, options));
  TW_RETURN_IF_ERROR(Print(arguments.Has("--json")
                               ? VerdictJson(answer)
                               : answer.verdict.text() + "\n"));
  TW_RETURN_IF_ERROR(answer.refusal);
  return Outcome(answer.verdict.passed(), run.results);
}

absl::Status RunDetCheck(const Arguments& arguments) {
  if (arguments.Has("--manifest") || GivesSpec(arguments)) {
    return Invalid(
        "determinants take neither --manifest nor a spec of their own");
  }
  TW_ASSIGN_OR_RETURN(const CheckOptions options, ReadCheckFlags(arguments));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(DetOf expected, ReadDetOfFlags(arguments, client));
  const ReadOptions known = {.dtype = expected.determinants.dtype,
                             .shape = expected.determinants.shape};
  TW_ASSIGN_OR_RETURN(const TensorFile file,
                      OpenFileArgument(arguments, known));
  TW_ASSIGN_OR_RETURN(
      const TensorReader stored,
      ReadStored(arguments, file, arguments.Get("--tensor"), known));
  TW_ASSIGN_OR_RETURN(
      const auto verdict,
      client.CheckDet(SourceOf(stored), std::move(expected.matrices), options));
  return PrintVerdict(arguments, {verdict});
}

absl::Status RunVerify(const Arguments& arguments) {
  if (arguments.Has("--model")) return RunModelCheck(arguments);
  if (arguments.Has("--inputs")) return Invalid("--inputs needs --model");
  if (GivesDetOfFlags(arguments)) return RunDetCheck(arguments);
  if (arguments.Has("--manifest") == GivesSpec(arguments)) {
    return Invalid(
        "compare with either --manifest or a spec (a strategy, or --spec), or "
        "give --model");
  }
  TW_ASSIGN_OR_RETURN(CheckOptions options, ReadCheckFlags(arguments));
  if (!GivesCheckFlags(arguments)) options.bit_exact = true;
  TW_ASSIGN_OR_RETURN(Manifest manifest, arguments.Has("--manifest")
                                             ? ReadManifestFlags(arguments)
                                             : ReadOneSpec(arguments));
  TW_ASSIGN_OR_RETURN(const Verdict verdict,
                      Compare(arguments, manifest, options));
  if (verdict.findings.empty()) {
    return Invalid("the manifest has no spec to compare");
  }
  if (!verdict.unlisted.empty() && arguments.Has("--manifest")) {
    Report("the manifest does not list " + ListTensors(verdict.unlisted));
  }
  return PrintVerdict(arguments, verdict.findings);
}

}  // namespace

Command VerifyCommand() {
  Command command{
      .name = "verify",
      .summary =
          "Compare stored tensors with a spec, a manifest or an ONNX model",
      .flags =
          {{.name = "FILE",
            .help = "A tensor file, a model or a folder",
            .required = true},
           {.name = "--manifest",
            .value = "FILE",
            .help = "The manifest to compare with"},
           {.name = "--tensor",
            .value = "NAME",
            .help = "Compare only this tensor",
            .repeated = true},
           {.name = "--model",
            .value = "FILE",
            .help = "The ONNX model whose results these are"},
           {.name = "--inputs",
            .value = "PATH",
            .help =
                "That model's inputs. Default: those in the folder of results"},
           {.name = "--json", .help = "Print the verdict as JSON"},
           LayoutFlag()},
      .examples =
          {"tensorwell verify fixtures.safetensors --manifest tensors.json",
           "tensorwell verify w.npy normal --shape 2,3 --seed 42",
           "tensorwell verify c.npy --spec product.json --accumulate float32",
           "tensorwell verify results.npz --model model.onnx --inputs "
           "inputs.npz"},
      .run = RunVerify};
  AddCheckFlags(command);
  AddDetOfFlags(command);
  AddSpecFlags(command);
  return command;
}

}  // namespace tensorwell::cli
