// The strategies of this folder, as docs/spec/sparse.md describes them.
#ifndef TENSORWELL_CORE_FILL_SPARSE_STRATEGIES_H_
#define TENSORWELL_CORE_FILL_SPARSE_STRATEGIES_H_

#include "absl/status/statusor.h"
#include "core/fill/strategy.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileFixedSum(const FillContext& context);
absl::StatusOr<FillerPtr> CompileSparseLengths(const FillContext& context);
absl::StatusOr<FillerPtr> CompileSparseOffsets(const FillContext& context);
absl::StatusOr<FillerPtr> CompileSynthetic(const FillContext& context);
absl::StatusOr<FillerPtr> CompileSparseSegments(const FillContext& context);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPARSE_STRATEGIES_H_
