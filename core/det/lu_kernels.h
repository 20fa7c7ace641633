// The steps of the recursive LU that are no matrix product. Rows are aligned to
// kLeafWidth doubles and padded to a multiple of it; the padding may be
// written.
#ifndef TENSORWELL_CORE_DET_LU_KERNELS_H_
#define TENSORWELL_CORE_DET_LU_KERNELS_H_

#include <cstdint>

#include "core/dense/matrix_view.h"

namespace tensorwell::det {

inline constexpr int64_t kLeafWidth = 8;

// Factorises up to kLeafWidth columns of the square `a` from column `first` on,
// exchanges whole rows, and notes them at the same places of `pivot_rows`.
// `scratch` is aligned and holds kLeafWidth padded columns.
void FactorLeaf(const MatrixView& a, int64_t first, double* scratch,
                int64_t* pivot_rows);

// b = inverse(L) * b, for the unit lower triangle L of a leaf's square.
void SolveLeaf(const MatrixView& lower, const MatrixView& b);

// The largest sum of magnitudes in a column: NaN if an entry is.
double OneNorm(const MatrixView& a);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LU_KERNELS_H_
