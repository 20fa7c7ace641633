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
absl::StatusOr<FillerPtr> CompileExponential(const FillContext& context);
absl::StatusOr<FillerPtr> CompileLogNormal(const FillContext& context);
absl::StatusOr<FillerPtr> CompileGumbel(const FillContext& context);
absl::StatusOr<FillerPtr> CompileStudentT(const FillContext& context);
absl::StatusOr<FillerPtr> CompileGamma(const FillContext& context);
absl::StatusOr<FillerPtr> CompileBeta(const FillContext& context);
absl::StatusOr<FillerPtr> CompilePoisson(const FillContext& context);

// Exponential values with the mean `scale`, from the stream of `family`.
FillerPtr MakeExponential(const FillContext& context, absl::string_view family,
                          double scale);

// Finite, and above 0.
absl::Status CheckScale(double scale);

// A required shape parameter: `alpha`, `beta` or `df`.
absl::Status CheckShapeParameter(absl::string_view name, bool given,
                                 double value);

// Checks that `type` holds the ids from 0 to n - 1.
absl::Status CheckIdsFit(int64_t n, const DTypeInfo& type);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DISTRIBUTIONS_STRATEGIES_H_
