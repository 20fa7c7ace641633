#include "client/cli/connection.h"
#include "client/cli/message_flags.h"
#include "client/cli/models/commands.h"
#include "client/cli/models/plan_output.h"
#include "client/cli/spec_flags.h"

namespace tensorwell::cli {
namespace {

// The plan is held in memory, and each batch becomes four files.
constexpr int64_t kMaxBatches = 250'000;

absl::Status SetIndices(absl::string_view text, v1::SparsePlan& plan) {
  TW_ASSIGN_OR_RETURN(const v1::Initializer indices, ParseInitializer(text));
  const v1::TensorSpec& spec = indices.spec();
  if (indices.has_seed() || spec.has_specials()) {
    return Invalid("ids take no --seed or --specials of their own");
  }
  if (spec.has_zipf()) {
    *plan.mutable_zipf() = spec.zipf();
  } else if (spec.has_synthetic()) {
    *plan.mutable_synthetic() = spec.synthetic();
  } else if (!spec.has_uniform() || spec.uniform().ByteSizeLong() != 0) {
    return Invalid("expected zipf, synthetic, or uniform with no flags");
  }
  return absl::OkStatus();
}

absl::Status RunSparse(const Arguments& arguments) {
  TW_RETURN_IF_ERROR(CheckDeliveryFlags(arguments, ""));
  v1::PlanRequest request;
  v1::SparsePlan& sparse = *request.mutable_sparse();
  TW_RETURN_IF_ERROR(ReadMessageFlags(arguments, sparse));
  TW_RETURN_IF_ERROR(InContext(
      "--indices", SetIndices(arguments.Get("--indices", "uniform"), sparse)));
  if (sparse.batches() > kMaxBatches) {
    return Invalid("--batches (", sparse.batches(), ") may be at most ",
                   kMaxBatches, "; the Plan call streams any number");
  }
  TW_ASSIGN_OR_RETURN(const Client client, Connect(arguments));
  TW_ASSIGN_OR_RETURN(const PlannedTensors plan, client.Plan(request));
  return Deliver(arguments, client, plan);
}

}  // namespace

Command SparseCommand() {
  Command command{
      .name = "sparse",
      .summary = "Make an embedding table and batches of lookups that fit it",
      .flags = MessageFlags(*v1::SparsePlan::descriptor()),
      .examples =
          {"tensorwell sparse --rows 100000 --width 64 --bags 512 "
           "--total 10000 --indices 'zipf --alpha 1.1 --shuffle' -o batch"},
      .run = RunSparse};
  command.flags.push_back(
      {.name = "--indices",
       .value = "STRATEGY",
       .help = "uniform, zipf or synthetic, the last two with their flags. "
               "Default: uniform"});
  command.flags.push_back(LayoutFlag());
  AddDeliveryFlags(command, kTensorsOutputHelp);
  return command;
}

}  // namespace tensorwell::cli
