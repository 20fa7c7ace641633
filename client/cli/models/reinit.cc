#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "client/cli/connection.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/plan_flags.h"
#include "client/cli/models/plan_output.h"
#include "client/cli/models/plan_text.h"
#include "client/cli/terminal.h"
#include "client/models/model.h"
#include "client/models/planning.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

absl::StatusOr<v1::ModelPlan::Preset> ParsePreset(absl::string_view name) {
  if (absl::EqualsIgnoreCase(name, "realistic"))
    return v1::ModelPlan::REALISTIC;
  return Invalid("the only preset is realistic, not ", Quote(name),
                 "; it is the default, so leave --preset out");
}

// Tensors of which the user is told the same.
struct Listed {
  std::vector<std::string> names;
  double bytes = 0;
  bool has_unknown_size = false;

  void Add(const Model& model, size_t index) {
    const TensorInfo& info = model.tensors()[index];
    names.push_back(info.name);
    const DTypeInfo* type = FindDType(info.dtype);
    if (type == nullptr) {
      const std::optional<int64_t> stored = model.StoredSize(index);
      has_unknown_size |= !stored;
      bytes += static_cast<double>(stored.value_or(0));
      return;
    }
    bytes +=
        std::ceil(static_cast<double>(ElementCount(info.shape).value_or(0)) *
                  type->bits / 8);
  }

  std::string Size() const {
    return has_unknown_size ? "of unknown size"
                            : absl::StrFormat("%.0f %s", bytes,
                                              bytes == 1 ? "byte" : "bytes");
  }
};

// Names the tensors that the user may not have meant to be as they are.
void ReportKeptAndZeroed(const PlannedTensors& plan, const Model& model) {
  std::map<std::string, Listed> kept;
  std::vector<std::string> zeroed;
  for (size_t i = 0; i < plan.size(); ++i) {
    if (plan[i].keep()) kept[plan[i].reason()].Add(model, i);
    if (plan[i].basis() == v1::PlannedTensor::DEFAULT)
      zeroed.push_back(plan[i].name());
  }
  for (const auto& [reason, listed] : kept) {
    Report(absl::StrCat("kept ", ListTensors(listed.names), ": ", reason, " (",
                        listed.Size(), ")"));
  }
  if (zeroed.empty()) return;
  Report(absl::StrCat("set ", ListTensors(zeroed),
                      " to 0, since no strategy or rule applies"));
}

void ReportWarnings(const PlannedTensors& plan) {
  std::map<std::string, std::vector<std::string>> warned;
  for (const v1::PlannedTensor& tensor : plan) {
    if (!tensor.warning().empty())
      warned[tensor.warning()].push_back(tensor.name());
  }
  for (const auto& [warning, names] : warned) {
    Report(absl::StrCat("warning: ", ListTensors(names), ": ", warning));
  }
}

absl::Status RunReinit(const Arguments& arguments) {
  const std::string path = arguments.Get("MODEL");
  const bool header_only = arguments.Has("--header-only");
  TW_RETURN_IF_ERROR(CheckDeliveryFlags(arguments, path));
  TW_ASSIGN_OR_RETURN(v1::ModelPlan wanted, ReadPlanFlags(arguments));
  TW_ASSIGN_OR_RETURN(const auto preset,
                      arguments.Parse("--preset", ParsePreset));
  wanted.set_preset(preset);
  wanted.set_header_only(header_only);

  TW_ASSIGN_OR_RETURN(const auto model, OpenModel(path, header_only));
  Notes notes;
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const PlannedTensors plan,
                      PlanNewValues(client, *model, std::move(wanted), notes));
  TW_RETURN_IF_ERROR(CheckNoRuleIsNeeded(plan));
  Manifest manifest = ManifestOfPlan(plan);
  model->AddLayoutTo(manifest);

  const auto save = [&](Generator& generator) {
    std::vector<bool> replaced;
    for (const auto& tensor : plan) replaced.push_back(!tensor.keep());
    return model->Save(
        arguments.Get("--output"), replaced,
        [&](size_t i, ByteSink& out) { return generator.Write(i, out); },
        notes);
  };
  TW_RETURN_IF_ERROR(Deliver(arguments, client, plan, manifest, save));
  if (!arguments.Has("--dry-run")) ReportKeptAndZeroed(plan, *model);
  ReportWarnings(plan);
  if (plan.empty()) Report("the model has no tensors to reinitialise");
  for (const std::string& note : notes) Report(note);
  return absl::OkStatus();
}

}  // namespace

Command ReinitCommand() {
  Command command{
      .name = "reinit",
      .summary = "Give every tensor of a model new values",
      .flags =
          {{.name = "MODEL",
            .help = "A .safetensors, .gguf, .npz or .onnx file, or a folder of "
                    "shards",
            .required = true},
           {.name = "--preset",
            .value = "NAME",
            .help = "realistic: weights that behave like trained ones, "
                    "quantised ones too. The default, unless there is --float, "
                    "--int or --all"},
           {.name = "--header-only",
            .help =
                "Read only headers: of GGUF, of safetensors, or their JSON"}},
      .examples =
          {"tensorwell reinit llama/ -o dummy/",
           "tensorwell reinit m.safetensors -o out.safetensors --seed 1 "
           "--float 'normal --std 0.02' --rule '*.bias=constant'"},
      .run = RunReinit};
  AddPlanFlags(command, "the preset or, beside --int, constant 0",
               "the preset or, beside --float, constant 0");
  AddDeliveryFlags(command,
                   "The new model, in the same format; it may be MODEL");
  return command;
}

}  // namespace tensorwell::cli
