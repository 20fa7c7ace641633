#include "client/cli/connection.h"
#include "client/cli/message_flags.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/plan_output.h"

namespace tensorwell::cli {
namespace {

absl::Status RunQuantized(const Arguments& arguments) {
  TW_RETURN_IF_ERROR(CheckDeliveryFlags(arguments, ""));
  v1::PlanRequest request;
  TW_RETURN_IF_ERROR(ReadMessageFlags(arguments, *request.mutable_quantized()));
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const PlannedTensors plan, client.Plan(request));
  return Deliver(arguments, client, plan);
}

}  // namespace

Command QuantizedCommand() {
  Command command{
      .name = "quantized",
      .summary =
          "Make quantised values, their scales, and the tensor they stand for",
      .flags = MessageFlags(*v1::QuantizedPlan::descriptor()),
      .examples = {"tensorwell quantized --scheme mxfp4 --shape 256,512 --std "
                   "0.02 -o w.safetensors"},
      .run = RunQuantized};
  command.flags.push_back(LayoutFlag());
  AddDeliveryFlags(command, kTensorsOutputHelp);
  return command;
}

}  // namespace tensorwell::cli
