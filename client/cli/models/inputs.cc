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
#include "client/models/model.h"
#include "core/base/text.h"

namespace tensorwell::cli {
namespace {

absl::StatusOr<int64_t> ParseExtent(absl::string_view text) {
  TW_ASSIGN_OR_RETURN(const int64_t extent, ParseInt64(text));
  if (extent < 0) return Invalid("an extent cannot be negative");
  return extent;
}

// True for "realistic", which is the only preset.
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

// Refuses an input that cannot be made, unless a rule leaves it out, and
// reports the doubts that no rule settles.
absl::Status Review(const v1::ModelPlan& wanted, const PlannedTensors& plan,
                    const InputDoubts& doubts) {
  for (int i = 0; i < wanted.tensors_size(); ++i) {
    const v1::ModelTensor& input = wanted.tensors(i);
    const bool ruled = plan[i].basis() == v1::PlannedTensor::RULE;
    if (input.dtype() == v1::DTYPE_UNSPECIFIED && !ruled) {
      return Invalid("input ", Quote(input.name()),
                     " is not a tensor of a dtype ",
                     "that plans fill; leave it out with --rule ",
                     Quote(input.name() + "=keep"));
    }
    if (const auto doubt = doubts.find(input.name());
        doubt != doubts.end() && !ruled) {
      Report(absl::StrCat("input ", Quote(input.name()), " ", doubt->second,
                          "; a --rule can choose its values"));
    }
  }
  return absl::OkStatus();
}

absl::Status RunInputs(const Arguments& arguments) {
  const std::string path = arguments.Get("MODEL");
  TW_RETURN_IF_ERROR(CheckDeliveryFlags(arguments, path));
  v1::PlanRequest request;
  v1::ModelPlan& wanted = *request.mutable_model();
  TW_ASSIGN_OR_RETURN(wanted, ReadPlanFlags(arguments));
  TW_ASSIGN_OR_RETURN(const bool realistic,
                      arguments.Parse("--preset", ParseInputsPreset));
  wanted.set_asks(true);
  InputExtents extents;
  TW_ASSIGN_OR_RETURN(extents.dims,
                      ReadAssignments(arguments, "--dim", ParseExtent));
  TW_ASSIGN_OR_RETURN(extents.shapes,
                      ReadAssignments(arguments, "--shape", ParseShape));

  TW_ASSIGN_OR_RETURN(const SharedSource model, OpenFile(path));
  Notes notes;
  const absl::StatusOr<InputDoubts> doubts =
      realistic ? AddRealisticOnnxInputs(*model, extents, wanted, notes)
                : AddOnnxInputs(*model, extents, wanted);
  TW_RETURN_IF_ERROR(InContext(Quote(path), doubts.status()));
  TW_RETURN_IF_ERROR(CheckTensorNames(wanted));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const PlannedTensors plan, client.Plan(request));
  TW_RETURN_IF_ERROR(Review(wanted, plan, *doubts));
  for (const std::string& note : notes) Report(note);
  return Deliver(arguments, client, plan);
}

}  // namespace

Command InputsCommand() {
  Command command{
      .name = "inputs",
      .summary = "Make a tensor for each input of an ONNX model",
      .flags = {{.name = "MODEL", .help = "An .onnx file", .required = true},
                {.name = "--preset",
                 .value = "NAME",
                 .help = "realistic: masks, positions, lengths and extents "
                         "that fit each other, as in a decode step"},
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
           "tensorwell inputs decoder.onnx --preset realistic -o step.npz",
           "tensorwell inputs model.onnx -o test_data_set_0",
           "tensorwell inputs model.onnx --format perf-analyzer -o data"},
      .run = RunInputs};
  AddPlanFlags(command, "uniform in [0, 1)", "0 or 1, or any value of a byte");
  AddDeliveryFlags(command, kTensorsOutputHelp);
  return command;
}

}  // namespace tensorwell::cli
