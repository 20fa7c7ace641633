#ifndef TENSORWELL_CORE_PLAN_TRUNCATION_H_
#define TENSORWELL_CORE_PLAN_TRUNCATION_H_

#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// The form of a plan's `all` that integer tensors get. It truncates the
// parameters that are values of the tensor, as opposed to probabilities,
// exponents and the like.
v1::Initializer Truncated(const v1::Initializer& original);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_TRUNCATION_H_
