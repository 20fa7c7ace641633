// The flags that say how a model's tensors are filled.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_PLAN_FLAGS_H_
#define TENSORWELL_CLIENT_CLI_MODELS_PLAN_FLAGS_H_

#include <string>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell::cli {

// --float, --int, --all, --rule, --optional-rule, --seed and --same-stream. The
// help of the first two gives the defaults.
void AddPlanFlags(Command& command, const std::string& float_default,
                  const std::string& integer_default);

// A plan with no tensors yet.
absl::StatusOr<v1::ModelPlan> ReadPlanFlags(const Arguments& arguments);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_PLAN_FLAGS_H_
