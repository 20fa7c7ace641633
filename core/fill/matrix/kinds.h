// The kinds of matrix, as docs/spec/matrices.md describes them. Each is given a
// dtype, a shape and a set of parameters that its row in strategies.cc allows.
#ifndef TENSORWELL_CORE_FILL_MATRIX_KINDS_H_
#define TENSORWELL_CORE_FILL_MATRIX_KINDS_H_

#include "absl/status/statusor.h"
#include "core/fill/matrix/matrix_shape.h"
#include "core/fill/strategy.h"

namespace tensorwell {

absl::StatusOr<FillerPtr> CompileIdentity(const FillContext& context,
                                          MatrixShape shape);
// LOWER and UPPER.
absl::StatusOr<FillerPtr> CompileTriangular(const FillContext& context,
                                            MatrixShape shape);
absl::StatusOr<FillerPtr> CompileSymmetric(const FillContext& context,
                                           MatrixShape shape);
absl::StatusOr<FillerPtr> CompileOrthogonal(const FillContext& context,
                                            MatrixShape shape);
// SPD and CONDITIONED.
absl::StatusOr<FillerPtr> CompileConditioned(const FillContext& context,
                                             MatrixShape shape);
absl::StatusOr<FillerPtr> CompileLowRank(const FillContext& context,
                                         MatrixShape shape);
absl::StatusOr<FillerPtr> CompileIntegerMatrix(const FillContext& context,
                                               MatrixShape shape);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_MATRIX_KINDS_H_
