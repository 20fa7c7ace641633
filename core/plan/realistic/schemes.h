// Finds the quantised weights among a model's tensors.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_SCHEMES_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_SCHEMES_H_

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/plan/realistic/network.h"
#include "core/plan/realistic/quantized_group.h"

namespace tensorwell::realistic {

struct GroupMember {
  std::shared_ptr<const QuantizedGroup> group;
  QuantizedGroup::Part part;
};

using GroupMembers = absl::flat_hash_map<const v1::ModelTensor*, GroupMember>;

struct Groups {
  GroupMembers members;
  // Codes of a scheme that is unknown, or that their shapes do not fit, each
  // with the error that says so.
  absl::flat_hash_map<const v1::ModelTensor*, absl::Status> unfillable;
};

// Adds the tensors that a checkpoint's names put in groups.
absl::Status FindGroupsByName(
    const Network& network, const std::vector<const v1::ModelTensor*>& tensors,
    Groups& groups);

// Adds those whose `use` does.
absl::Status FindGroupsByUse(const v1::ModelPlan& model, GroupMembers& members);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_SCHEMES_H_
