// The plans that have a few entries, all known at once.
#ifndef TENSORWELL_CORE_PLAN_SMALL_PLANS_H_
#define TENSORWELL_CORE_PLAN_SMALL_PLANS_H_

#include <memory>

#include "core/plan/plan.h"

namespace tensorwell {

// Each is MakePlan for that subject, with no unknown fields.
absl::StatusOr<std::unique_ptr<const Plan>> PlanPaged(
    const v1::PagedPlan& paged, const CompileOptions& options);
absl::StatusOr<std::unique_ptr<const Plan>> PlanIntegers(
    const v1::TensorSpec& wanted, const CompileOptions& options);
absl::StatusOr<std::unique_ptr<const Plan>> PlanValues(
    const v1::Tensor& values);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_SMALL_PLANS_H_
