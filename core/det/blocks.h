// Operations on blocks of a PaddedMatrix, most of whose work is Eigen's
// product. The first column of a block that is written is a multiple of
// kLineWidth.
#ifndef TENSORWELL_CORE_DET_BLOCKS_H_
#define TENSORWELL_CORE_DET_BLOCKS_H_

#include "core/dense/product.h"
#include "core/det/matrix.h"

namespace tensorwell::det {

// c -= a * b. `c` overlaps neither factor, and may start at any column.
using tensorwell::SubtractProduct;  // That of real matrices.
void SubtractProduct(const MatrixViewOf<Complex>& a,
                     const MatrixViewOf<Complex>& b,
                     const MatrixViewOf<Complex>& c);

// b = inverse(L) * b, for the unit lower triangle L of `factors`.
template <typename T>
void SolveLower(const MatrixViewOf<T>& factors, const MatrixViewOf<T>& b);

// b = inverse(U) * b, for the upper triangle U of `factors`.
template <typename T>
void SolveUpper(const MatrixViewOf<T>& factors, const MatrixViewOf<T>& b);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_BLOCKS_H_
