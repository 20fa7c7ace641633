#include "core/det/lu.h"

#include <algorithm>
#include <cstdint>
#include <new>

#include "core/base/status.h"
#include "core/dense/product.h"
#include "core/det/lu_kernels.h"

namespace tensorwell::det {
namespace {

// Rows updated between two looks at cancellation.
constexpr int64_t kRowsPerUpdate = 1024;

int64_t WholeLeaves(int64_t count) {
  return (count + kLeafWidth - 1) / kLeafWidth * kLeafWidth;
}

// b = inverse(L) * b, for the unit lower triangle L of `lower`.
void SolveLower(const MatrixView& lower, const MatrixView& b) {
  if (lower.rows == kLeafWidth) return SolveLeaf(lower, b);
  const int64_t half = WholeLeaves(lower.rows / 2);
  const int64_t rest = lower.rows - half;
  const MatrixView top = b.Block(0, 0, half, b.columns);
  const MatrixView bottom = b.Block(half, 0, rest, b.columns);
  SolveLower(lower.Block(0, 0, half, half), top);
  SubtractProduct(lower.Block(half, 0, rest, half), top, bottom);
  SolveLower(lower.Corner(half), bottom);
}

}  // namespace

Lu::Lu(int64_t order) : pivot_rows_(order) {
  const int64_t padded = WholeLeaves(order);
  // An odd number of cache lines spreads a column over all sets of the cache.
  const int64_t stride = padded | kLeafWidth;
  storage_ = hwy::AllocateAligned<double>(order * stride + padded * kLeafWidth);
  if (storage_ == nullptr) throw std::bad_alloc();
  matrix_ = {storage_.get(), order, order, stride};
  leaf_ = matrix_[order];
  for (int64_t i = 0; i < order; ++i) {
    std::fill(matrix_[i] + order, matrix_[i] + padded, 0.0);
  }
}

absl::Status Lu::EliminatePanel(int64_t first, Cancelled cancelled) {
  return Eliminate(first, std::min(first + kPanelWidth, matrix_.rows),
                   matrix_.rows, cancelled);
}

absl::Status Lu::Eliminate(int64_t first, int64_t middle, int64_t end,
                           Cancelled cancelled) {
  const int64_t width = middle - first;
  if (width <= kLeafWidth) {
    FactorLeaf(matrix_, first, leaf_, pivot_rows_.data());
  } else {
    const int64_t half = first + WholeLeaves(width / 2);
    TW_RETURN_IF_ERROR(Eliminate(first, half, middle, cancelled));
    TW_RETURN_IF_ERROR(Eliminate(half, middle, middle, cancelled));
  }
  if (middle == end) return absl::OkStatus();

  const MatrixView upper = matrix_.Block(first, middle, width, end - middle);
  SolveLower(matrix_.Block(first, first, width, width), upper);
  for (int64_t row = middle; row < matrix_.rows; row += kRowsPerUpdate) {
    if (width == kPanelWidth) TW_RETURN_IF_ERROR(CheckCancelled(cancelled));
    const int64_t height = std::min(kRowsPerUpdate, matrix_.rows - row);
    SubtractProduct(matrix_.Block(row, first, height, width), upper,
                    matrix_.Block(row, middle, height, upper.columns));
  }
  return absl::OkStatus();
}

}  // namespace tensorwell::det
