#ifndef TENSORWELL_CORE_PLAN_MODEL_PLAN_H_
#define TENSORWELL_CORE_PLAN_MODEL_PLAN_H_

#include <memory>

#include "core/plan/plan.h"

namespace tensorwell {

// Whether the plan asks for the realistic preset, or for nothing else.
bool UsesPreset(const v1::ModelPlan& model);

// MakePlan for a request with no unknown fields.
absl::StatusOr<std::unique_ptr<const Plan>> PlanModel(
    v1::ModelPlan model, const CompileOptions& options);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_MODEL_PLAN_H_
