// The steps of the recursive LU that are no matrix product. Their arguments are
// blocks of a PaddedMatrix that start at a multiple of kLeafWidth columns, and
// end at one or in its padding, which may be written.
#ifndef TENSORWELL_CORE_DET_LU_KERNELS_H_
#define TENSORWELL_CORE_DET_LU_KERNELS_H_

#include <cstdint>

#include "core/det/matrix.h"

namespace tensorwell::det {

inline constexpr int64_t kLeafWidth = kLineWidth;

// Factorises up to kLeafWidth columns of `a` from entry (first, first) on,
// exchanges whole rows, and notes them at the same places of `pivot_rows`.
// `scratch` is aligned and holds kLeafWidth padded columns.
void FactorLeaf(const MatrixView& a, int64_t first, double* scratch,
                int64_t* pivot_rows);

// b = inverse(L) * b, for the unit lower triangle L of a leaf's square.
void SolveLeaf(const MatrixView& lower, const MatrixView& b);

// Exchanges rows k and pivot_rows[k], for each k in [first, end).
void ExchangeRows(const MatrixView& a, int64_t first, int64_t end,
                  const int64_t* pivot_rows);

// Adds the magnitudes in each column to `sums`, which is padded like a row.
void AddColumnSums(const MatrixView& a, double* sums);

// The largest ratio of an entry of U, in `count` rows from `first` on, to the
// sum of its column.
double Growth(const MatrixView& factors, int64_t first, int64_t count,
              const double* column_sums);

// b = inverse(L * U) * b, where `b` is one line wide. For so few columns, it is
// several times as fast as matrix products.
void SolveForOneLine(const MatrixView& factors, const MatrixView& b);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LU_KERNELS_H_
