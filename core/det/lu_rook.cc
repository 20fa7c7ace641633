// Partial rook pivoting. The search for a pivot may visit any row and column,
// so a block of steps brings only those up to date. One matrix product then
// updates the rest.
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/det/blocks.h"
#include "core/det/lu.h"

namespace tensorwell::det {
namespace {

constexpr int64_t kRookBlockWidth = 32;

template <typename T>
class Rook {
 public:
  Rook(Lu<T>& lu, double ceiling)
      : lu_(lu),
        a_(lu.matrix.view()),
        ceiling_(ceiling),
        row_(a_.rows),
        column_(a_.rows) {}

  // Step `k`, when the corner that is left lacks the steps from `first` on.
  void Step(int64_t first, int64_t k) {
    int64_t j = k;
    int64_t i = VisitColumn(first, k, j);
    int64_t next_j = VisitRow(first, k, i);
    if (Size(row_[next_j]) > ceiling_) {
      while (Size(row_[next_j]) > Size(row_[j])) {
        j = next_j;
        const int64_t next_i = VisitColumn(first, k, j);
        if (!(Size(column_[next_i]) > Size(column_[i]))) break;
        i = next_i;
        next_j = VisitRow(first, k, i);
      }
    }
    Exchange(k, i, j);
    std::copy(row_.begin() + k, row_.end(), a_[k] + k);
    const T pivot = row_[k] == 0.0 ? 1 : row_[k];
    for (int64_t below = k + 1; below < a_.rows; ++below) {
      a_[below][k] = Over(column_[below], pivot);
    }
  }

 private:
  static int64_t PlaceOfLargest(const std::vector<T>& line, int64_t from) {
    const auto smaller = [](T a, T b) { return Size(a) < Size(b); };
    return std::max_element(line.begin() + from, line.end(), smaller) -
           line.begin();
  }

  // These two fill column_ or row_ from `k` on, and return the place of its
  // largest entry. They round alike, so they agree on the entry that they
  // share.
  int64_t VisitColumn(int64_t first, int64_t k, int64_t j) {
    T upper[kRookBlockWidth];
    for (int64_t p = first; p < k; ++p) upper[p - first] = a_[p][j];
    for (int64_t i = k; i < a_.rows; ++i) {
      const T* lower = a_[i];
      T entry = lower[j];
      for (int64_t p = first; p < k; ++p) {
        entry -= Times(lower[p], upper[p - first]);
      }
      column_[i] = entry;
    }
    return PlaceOfLargest(column_, k);
  }

  int64_t VisitRow(int64_t first, int64_t k, int64_t i) {
    std::copy(a_[i] + k, a_[i] + a_.columns, row_.begin() + k);
    for (int64_t p = first; p < k; ++p) {
      const T multiplier = a_[i][p];
      const T* upper = a_[p];
      for (int64_t j = k; j < a_.columns; ++j) {
        row_[j] -= Times(multiplier, upper[j]);
      }
    }
    return PlaceOfLargest(row_, k);
  }

  // Moves entry (i, j) to (k, k).
  void Exchange(int64_t k, int64_t i, int64_t j) {
    lu_.pivot_rows[k] = i;
    lu_.pivot_columns[k] = j;
    if (i != k) std::swap_ranges(a_[k], a_[k] + a_.columns, a_[i]);
    for (int64_t row = 0; j != k && row < a_.rows; ++row) {
      std::swap(a_[row][k], a_[row][j]);
    }
    std::swap(column_[k], column_[i]);
    std::swap(row_[k], row_[j]);
  }

  Lu<T>& lu_;
  MatrixViewOf<T> a_;
  double ceiling_;
  std::vector<T> row_;
  std::vector<T> column_;
};

}  // namespace

template <typename T>
absl::Status EliminateWithRookPivoting(Lu<T>& lu, int64_t first, int64_t end,
                                       double ceiling,
                                       const Execution& execution) {
  const MatrixViewOf<T>& a = lu.matrix.view();
  Rook<T> rook(lu, ceiling);
  for (; first < end; first += kRookBlockWidth) {
    TW_RETURN_IF_ERROR(execution.CheckCancelled());
    const int64_t width = std::min(kRookBlockWidth, end - first);
    const int64_t next = first + width;
    for (int64_t k = first; k < next; ++k) rook.Step(first, k);
    execution.RunInParts(
        next, a.rows, kPanelWidth, [&](int64_t row, int64_t height) {
          SubtractProduct(a.Block(row, first, height, width),
                          a.Block(first, next, width, a.columns - next),
                          a.Block(row, next, height, a.columns - next));
        });
  }
  return absl::OkStatus();
}

template absl::Status EliminateWithRookPivoting(Lu<double>&, int64_t, int64_t,
                                                double, const Execution&);
template absl::Status EliminateWithRookPivoting(Lu<Complex>&, int64_t, int64_t,
                                                double, const Execution&);

}  // namespace tensorwell::det
