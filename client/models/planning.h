// Planning new values for a model, with the engine.
#ifndef TENSORWELL_CLIENT_MODELS_PLANNING_H_
#define TENSORWELL_CLIENT_MODELS_PLANNING_H_

#include <vector>

#include "absl/status/statusor.h"
#include "client/cpp/client.h"
#include "client/models/model.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// Plans the tensors of `model` as `wanted` says, which has none yet. Where the
// engine asks for a tensor's pattern, that is found here, so no value of the
// model reaches a server. Each tensor comes back with a spec, as kept, or with
// the rule that it needs.
absl::StatusOr<std::vector<v1::PlannedTensor>> PlanNewValues(
    const Client& client, Model& model, v1::ModelPlan wanted, Notes& notes);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_PLANNING_H_
