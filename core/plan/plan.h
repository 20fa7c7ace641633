// From a model's tensor list, a sparse batch or a quantisation scheme to named
// specs.
#ifndef TENSORWELL_CORE_PLAN_PLAN_H_
#define TENSORWELL_CORE_PLAN_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/fill/compile.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// No planned tensor is larger on the wire, so each fits a response.
inline constexpr size_t kMaxPlannedTensorBytes = size_t{768} << 10;

// A valid plan. It holds little more than its request, however many tensors it
// has. Safe to share between threads.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual int64_t size() const = 0;

  // `index` is in [0, size()). A spec that it gives compiles.
  virtual v1::PlannedTensor At(int64_t index) const = 0;
};

// Validates `request`, unknown fields included. For a model that can take
// seconds, so `options.cancelled` can end it, with CANCELLED.
absl::StatusOr<std::unique_ptr<const Plan>> MakePlan(
    v1::PlanRequest request, const CompileOptions& options = {});

// Roughly the most seconds that MakePlan can take.
double PlanningSeconds(const v1::PlanRequest& request);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_PLAN_H_
