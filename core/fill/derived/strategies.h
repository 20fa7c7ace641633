// The strategies that make a tensor from other tensors: docs/spec/derived.md.
#ifndef TENSORWELL_CORE_FILL_DERIVED_STRATEGIES_H_
#define TENSORWELL_CORE_FILL_DERIVED_STRATEGIES_H_

#include "absl/status/statusor.h"
#include "core/fill/strategy.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileConvert(const FillContext& context);
absl::StatusOr<FillerPtr> CompileDequantize(const FillContext& context);
absl::StatusOr<FillerPtr> CompilePack(const FillContext& context);
absl::StatusOr<FillerPtr> CompileRearrange(const FillContext& context);
absl::StatusOr<FillerPtr> CompileRecord(const FillContext& context);
absl::StatusOr<FillerPtr> CompileRagged(const FillContext& context);

absl::Status InferRearrangedDType(absl::Span<const Operand> operands,
                                  v1::TensorSpec& spec);
absl::Status InferRaggedDType(absl::Span<const Operand> operands,
                              v1::TensorSpec& spec);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DERIVED_STRATEGIES_H_
