// The named laws of docs/laws.md.
#ifndef TENSORWELL_CORE_FILL_LAWS_STRATEGIES_H_
#define TENSORWELL_CORE_FILL_LAWS_STRATEGIES_H_

#include "core/fill/strategy.h"

namespace tensorwell {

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

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_LAWS_STRATEGIES_H_
