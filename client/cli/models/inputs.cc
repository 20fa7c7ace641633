#include "client/models/onnx/inputs.h"

#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/cli/connection.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/plan_flags.h"
#include "client/cli/models/plan_output.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/models/file_names.h"
#include "client/models/model.h"
#include "client/models/shell_word.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

absl::StatusOr<int64_t> ParseExtent(absl::string_view text) {
  TW_ASSIGN_OR_RETURN(const int64_t extent, ParseInt64(text));
  if (extent < 0) return Invalid("an extent cannot be negative");
  return extent;
}

// Inputs are always realistic, whether or not the preset is named.
absl::StatusOr<bool> ParseInputsPreset(absl::string_view name) {
  if (absl::EqualsIgnoreCase(name, "realistic")) return true;
  return Invalid("the only preset for inputs is realistic, not ", Quote(name));
}

// The values of a repeated flag of the form NAME=VALUE.
template <typename T>
absl::StatusOr<std::map<std::string, T>> ReadAssignments(
    const Arguments& arguments, const std::string& flag,
    absl::StatusOr<T> (*parse)(absl::string_view)) {
  std::map<std::string, T> values;
  for (const std::string& text : arguments.All(flag)) {
    const size_t split = text.rfind('=');
    const std::string name(absl::StripAsciiWhitespace(text.substr(0, split)));
    absl::StatusOr<T> value = Invalid("expected a name, '=' and a value");
    if (split != std::string::npos && !name.empty()) {
      value = parse(text.substr(split + 1));
    }
    if (value.ok() && !values.emplace(name, *value).second) {
      value = Invalid(Quote(name), " was already given");
    }
    TW_RETURN_IF_ERROR(InContext(flag + " " + Quote(text), value.status()));
  }
  return values;
}

// Refuses the open inputs that no rule decides, and gives the rules to add.
absl::Status CheckDecided(const OpenInputs& open, const v1::ModelPlan& wanted,
                          const PlannedTensors& plan) {
  constexpr int kMostNamed = 12;
  int count = 0;
  std::string causes;
  std::string rules;
  std::string example;
  for (int i = 0; i < wanted.tensors_size(); ++i) {
    const std::string& name = wanted.tensors(i).name();
    const auto cause = open.find(name);
    if (cause == open.end() || plan[i].basis() == v1::PlannedTensor::RULE ||
        ++count > kMostNamed)
      continue;
    const bool can_fill = wanted.tensors(i).dtype() != v1::DTYPE_UNSPECIFIED;
    absl::StrAppend(&causes, "input ", Quote(name), " ", cause->second, "; ");
    absl::StrAppend(
        &rules, " --rule ",
        ShellWord(name + (can_fill ? "=constant --value N" : "=keep")));
    if (can_fill) example = ", or another strategy, such as convert --of FILE";
  }
  if (count == 0) return absl::OkStatus();
  return Invalid(causes, "add", rules, count > kMostNamed ? " ..." : "",
                 example, "; keep leaves an input out");
}

absl::Status RunInputs(const Arguments& arguments) {
  const std::string path = arguments.Get("MODEL");
  TW_RETURN_IF_ERROR(CheckDeliveryFlags(arguments, path));
  if (IsSameFile(path, arguments.Get("--output")))
    return Invalid("the output would replace the model; choose another -o");
  v1::PlanRequest request;
  v1::ModelPlan& wanted = *request.mutable_model();
  TW_ASSIGN_OR_RETURN(wanted, ReadPlanFlags(arguments));
  TW_RETURN_IF_ERROR(arguments.Parse("--preset", ParseInputsPreset).status());
  InputExtents extents;
  TW_ASSIGN_OR_RETURN(extents.dims,
                      ReadAssignments(arguments, "--dim", ParseExtent));
  TW_ASSIGN_OR_RETURN(extents.shapes,
                      ReadAssignments(arguments, "--shape", ParseShape));

  TW_ASSIGN_OR_RETURN(const SharedSource model, OpenFile(path));
  Notes notes;
  const absl::StatusOr<OpenInputs> open =
      AddOnnxInputs(*model, path, extents, wanted, notes);
  TW_RETURN_IF_ERROR(InContext(Quote(path), open.status()));
  TW_RETURN_IF_ERROR(CheckTensorNames(wanted));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const PlannedTensors plan, client.Plan(request));
  TW_RETURN_IF_ERROR(CheckDecided(*open, wanted, plan));
  for (const std::string& note : notes) Report(note);
  return Deliver(arguments, client, plan);
}

}  // namespace

Command InputsCommand() {
  Command command{
      .name = "inputs",
      .summary = "Make a tensor for each input of an ONNX model",
      .flags =
          {{.name = "MODEL", .help = "An .onnx file", .required = true},
           {.name = "--preset",
            .value = "NAME",
            .help =
                "realistic: masks, positions, lengths and extents "
                "that fit each other, as in a decode step. It is the default"},
           {.name = "--dim",
            .value = "NAME=N",
            .help = "A symbolic extent; the name * stands for all others",
            .repeated = true},
           {.name = "--shape",
            .value = "INPUT=EXTENTS",
            .help = "The whole shape of one input",
            .repeated = true},
           LayoutFlag()},
      .examples =
          {"tensorwell inputs model.onnx --dim batch=8 -o inputs.npz",
           "tensorwell inputs decoder.onnx -o step.npz",
           "tensorwell inputs model.onnx -o test_data_set_0",
           "tensorwell inputs model.onnx --format perf-analyzer -o data"},
      .run = RunInputs};
  AddPlanFlags(command, "uniform in [0, 1)", "0 or 1, or any value of a byte");
  AddDeliveryFlags(command, kTensorsOutputHelp);
  return command;
}

}  // namespace tensorwell::cli
