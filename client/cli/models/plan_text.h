// Plans and lists of tensors, for people to read.
#ifndef TENSORWELL_CLIENT_CLI_MODELS_PLAN_TEXT_H_
#define TENSORWELL_CLIENT_CLI_MODELS_PLAN_TEXT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell::cli {

// A line for each tensor.
std::string PlanText(const std::vector<v1::PlannedTensor>& plan);

// `2 tensors ("a", "b")`, with only the first few names.
std::string ListTensors(const std::vector<std::string>& names);

// Refuses a plan in which tensors need rules, and gives those as flags.
absl::Status CheckNoRuleIsNeeded(const std::vector<v1::PlannedTensor>& plan);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_MODELS_PLAN_TEXT_H_
