#ifndef TENSORWELL_CORE_DET_CONDITION_H_
#define TENSORWELL_CORE_DET_CONDITION_H_

#include "absl/status/statusor.h"
#include "core/det/cancellation.h"
#include "core/det/lu.h"

namespace tensorwell::det {

// Estimates 1 / (norm * the 1-norm of the inverse) from a finished
// factorisation of a matrix whose 1-norm is `norm`. It is 0 if a solve
// overflows.
absl::StatusOr<double> EstimateRcond(const Lu& lu, double norm,
                                     Cancelled cancelled);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_CONDITION_H_
