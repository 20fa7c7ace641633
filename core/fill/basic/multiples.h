#ifndef TENSORWELL_CORE_FILL_BASIC_MULTIPLES_H_
#define TENSORWELL_CORE_FILL_BASIC_MULTIPLES_H_

#include "absl/status/statusor.h"
#include "core/fill/bounds.h"
#include "core/fill/strategy.h"

namespace tensorwell {

// `uniform` with a step: the multiples of `step` in a clamped interval, all
// equally likely. Refuses a step with a multiple there that the dtype lacks.
absl::StatusOr<FillerPtr> MakeUniformMultiples(const Interval& interval,
                                               double step,
                                               const FillContext& context);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_BASIC_MULTIPLES_H_
