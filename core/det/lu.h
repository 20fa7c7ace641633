#ifndef TENSORWELL_CORE_DET_LU_H_
#define TENSORWELL_CORE_DET_LU_H_

#include <hwy/aligned_allocator.h>

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "core/dense/matrix_view.h"
#include "core/det/cancellation.h"

namespace tensorwell::det {

// Room for one square matrix, and its LU factorisation with partial pivoting in
// place: panels from left to right, each one split recursively.
class Lu {
 public:
  // A panel's entries grow by 2^kPanelWidth at most.
  static constexpr int64_t kPanelWidth = 256;

  explicit Lu(int64_t order);

  // The matrix; then U on and above the diagonal, and L below it.
  const MatrixView& matrix() const { return matrix_; }
  // Step k exchanged rows k and pivot_rows()[k].
  const std::vector<int64_t>& pivot_rows() const { return pivot_rows_; }

  // Factorises the panel that starts at column `first`, and updates the corner
  // that is left. A zero pivot stays on the diagonal and eliminates nothing.
  absl::Status EliminatePanel(int64_t first, Cancelled cancelled);

 private:
  // Factorises columns [first, middle) and updates columns [middle, end).
  absl::Status Eliminate(int64_t first, int64_t middle, int64_t end,
                         Cancelled cancelled);

  hwy::AlignedFreeUniquePtr<double[]> storage_;
  MatrixView matrix_;
  double* leaf_;
  std::vector<int64_t> pivot_rows_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LU_H_
