// LU factorisations in place, and the two ways to choose their pivots.
#ifndef TENSORWELL_CORE_DET_LU_H_
#define TENSORWELL_CORE_DET_LU_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "core/det/execution.h"
#include "core/det/matrix.h"
#include "core/det/scaled.h"

namespace tensorwell::det {

// The columns that are factorised together, and that one task updates.
inline constexpr int64_t kPanelWidth = 256;

// A square matrix; then U on and above the diagonal, and L below it. A zero
// pivot stays on the diagonal and eliminates nothing.
template <typename T>
struct Lu {
  explicit Lu(int64_t order)
      : matrix(order, order),
        pivot_rows(order),
        pivot_columns(order),
        leaf(1, WholeLines(order) * kLineWidth) {}

  int64_t order() const { return matrix.view().rows; }

  // NaN if an entry of the diagonal is not finite.
  Scaled<T> DiagonalProduct() const {
    Scaled<T> product;
    for (int64_t k = 0; k < order(); ++k) {
      if (!IsFinite(matrix.view()[k][k])) return Scaled<T>::Nan();
      product.MultiplyBy(matrix.view()[k][k]);
    }
    return product;
  }

  // Of the matrix that was factorised.
  Scaled<T> Det() const {
    Scaled<T> det = DiagonalProduct();
    for (int64_t k = 0; k < order(); ++k) {
      // Unlike negation, this leaves an imaginary part of +0 as it is.
      if ((pivot_rows[k] != k) != (pivot_columns[k] != k)) {
        det.mantissa = T{0} - det.mantissa;
      }
    }
    return det;
  }

  PaddedMatrix<T> matrix;
  // Step k exchanged rows k and pivot_rows[k], and columns likewise.
  std::vector<int64_t> pivot_rows;
  std::vector<int64_t> pivot_columns;
  PaddedMatrix<double> leaf;  // Scratch for FactorLeaf.
};

// Partial pivoting: each pivot is the largest entry of its column. It is the
// fastest way, but entries can double at every step.
template <typename T>
absl::Status FactorWithPartialPivoting(Lu<T>& lu, const Execution& execution);

// Steps [first, end) of partial rook pivoting (Foster, 1998). A pivot is chosen
// as above unless its row has an entry past `ceiling`. Then it is one that is
// the largest of both its row and its column, which stops the growth.
template <typename T>
absl::Status EliminateWithRookPivoting(Lu<T>& lu, int64_t first, int64_t end,
                                       double ceiling,
                                       const Execution& execution);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LU_H_
