// Complex tensors from the fillers of real ones.
#ifndef TENSORWELL_CORE_FILL_COMPLEX_H_
#define TENSORWELL_CORE_FILL_COMPLEX_H_

#include "absl/status/statusor.h"
#include "core/fill/strategy.h"

namespace tensorwell {

using StrategyCompiler = absl::StatusOr<FillerPtr> (*)(const FillContext&);

// These two run `compile` with the dtype of a part in the place of the
// context's complex one. The spec itself keeps the complex dtype.

// The parts of element i are elements 2i and 2i+1 of the real tensor.
absl::StatusOr<FillerPtr> CompilePairsOfReals(StrategyCompiler compile,
                                              const FillContext& context);

// The real tensor, with an imaginary part of +0.
absl::StatusOr<FillerPtr> CompileRealOnly(StrategyCompiler compile,
                                          const FillContext& context);

// Refuses a complex tensor whose parts are too many to have indices.
absl::Status CheckPartsHaveIndices(const CompiledSpec& compiled);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_COMPLEX_H_
