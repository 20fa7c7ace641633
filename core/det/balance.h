#ifndef TENSORWELL_CORE_DET_BALANCE_H_
#define TENSORWELL_CORE_DET_BALANCE_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/dense/matrix_view.h"
#include "core/det/cancellation.h"

namespace tensorwell::det {

// Scales the rows and columns of a finite square matrix by powers of two, so
// that no entry passes twice a common size and the entries of some permutation
// all reach it. That undoes any grading, and only entries that are negligible
// beside that permutation's can underflow.
//
// Returns e such that the old determinant is the new one times 2^e. If every
// permutation meets a zero, the determinant is 0, and the matrix is zeroed.
absl::StatusOr<int64_t> Balance(const MatrixView& a, Cancelled cancelled);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_BALANCE_H_
