#ifndef TENSORWELL_CORE_PLAN_QUANTIZED_PLAN_H_
#define TENSORWELL_CORE_PLAN_QUANTIZED_PLAN_H_

#include <memory>

#include "core/plan/plan.h"

namespace tensorwell {

// MakePlan for a request with no unknown fields.
absl::StatusOr<std::unique_ptr<const Plan>> PlanQuantized(
    const v1::QuantizedPlan& quantized, const CompileOptions& options);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_QUANTIZED_PLAN_H_
