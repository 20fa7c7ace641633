// The distributions beyond the basic ones.
#ifndef TENSORWELL_CORE_FILL_DISTRIBUTIONS_STRATEGIES_H_
#define TENSORWELL_CORE_FILL_DISTRIBUTIONS_STRATEGIES_H_

#include <cstdint>

#include "core/fill/strategy.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileTruncatedNormal(const FillContext& context);
absl::StatusOr<FillerPtr> CompileLogUniform(const FillContext& context);
absl::StatusOr<FillerPtr> CompileCategorical(const FillContext& context);
absl::StatusOr<FillerPtr> CompileZipf(const FillContext& context);
absl::StatusOr<FillerPtr> CompileVarianceScaling(const FillContext& context);
absl::StatusOr<FillerPtr> CompilePermutation(const FillContext& context);

// Checks that `type` holds the ids from 0 to n - 1.
absl::Status CheckIdsFit(int64_t n, const DTypeInfo& type);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DISTRIBUTIONS_STRATEGIES_H_
