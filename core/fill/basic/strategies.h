// The basic strategies, and the parts of them that others build on.
#ifndef TENSORWELL_CORE_FILL_BASIC_STRATEGIES_H_
#define TENSORWELL_CORE_FILL_BASIC_STRATEGIES_H_

#include "core/fill/strategy.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileDefault(const FillContext& context);
absl::StatusOr<FillerPtr> CompileUniform(const FillContext& context);
absl::StatusOr<FillerPtr> CompileNormal(const FillContext& context);
absl::StatusOr<FillerPtr> CompileBernoulli(const FillContext& context);
absl::StatusOr<FillerPtr> CompileConstant(const FillContext& context);
absl::StatusOr<FillerPtr> CompileRange(const FillContext& context);

absl::Status InferFromProbabilities(absl::Span<const Operand> operands,
                                    v1::TensorSpec& spec);

// For a shorthand, whose `params` are not those of its spec.
absl::StatusOr<FillerPtr> MakeUniform(v1::Uniform& params,
                                      const FillContext& context);
absl::StatusOr<FillerPtr> MakeNormal(v1::Normal& params,
                                     const FillContext& context);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_BASIC_STRATEGIES_H_
