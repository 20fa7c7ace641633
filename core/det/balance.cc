#include "core/det/balance.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace tensorwell::det {
namespace {

constexpr int64_t kRowsPerTask = 256;
constexpr int64_t kUnreachable = std::numeric_limits<int64_t>::max();
constexpr int64_t kNone = -1;

// The Hungarian method for the permutation with the largest sum of exponents.
// Its dual variables are the scaling (Olschowka and Neumaier, 1996):
// throughout, exponent(i, j) + row_shift(i) + column_shift(j) is at most 0 in
// the rows that are matched, and is 0 at their matches.
template <typename T>
class Assignment {
 public:
  explicit Assignment(const MatrixViewOf<T>& a)
      : a_(a),
        row_shift_(a.rows, 0),
        column_shift_(a.rows, 0),
        column_of_(a.rows, kNone),
        row_of_(a.rows, kNone),
        distance_(a.rows),
        reached_from_(a.rows),
        columns_(a.rows) {
    // Equal column maxima are no condition, but make most paths one step long.
    std::vector<double> largest(a.columns, 0);
    for (int64_t i = 0; i < a.rows; ++i) {
      for (int64_t j = 0; j < a.columns; ++j) {
        largest[j] = std::max(largest[j], Size(a[i][j]));
      }
    }
    for (int64_t j = 0; j < a.columns; ++j) {
      if (largest[j] != 0) column_shift_[j] = -ExponentOf(largest[j]);
    }
  }

  int64_t row_shift(int64_t i) const { return row_shift_[i]; }
  int64_t column_shift(int64_t j) const { return column_shift_[j]; }

  // Matches one more row along a shortest path. False if there is none.
  bool Match(int64_t start) {
    std::fill(distance_.begin(), distance_.end(), kUnreachable);
    std::iota(columns_.begin(), columns_.end(), 0);
    int64_t open = a_.columns;  // columns_ from here on are settled.
    int64_t length = 0;
    int64_t column = kNone;
    for (int64_t row = start; row != kNone; row = row_of_[column]) {
      const int64_t nearest = Relax(row, length, open);
      column = columns_[nearest];
      length = distance_[column];
      if (length == kUnreachable) return false;
      std::swap(columns_[nearest], columns_[--open]);
    }

    row_shift_[start] += length;
    for (int64_t k = open + 1; k < a_.columns; ++k) {
      const int64_t j = columns_[k];
      row_shift_[row_of_[j]] += length - distance_[j];
      column_shift_[j] -= length - distance_[j];
    }
    while (column != kNone) {
      row_of_[column] = reached_from_[column];
      std::swap(column, column_of_[row_of_[column]]);
    }
    return true;
  }

 private:
  // Extends the paths through `row`, reached at `length`. Returns the place in
  // columns_ of the nearest open column, a free one if there is a tie.
  int64_t Relax(int64_t row, int64_t length, int64_t open) {
    const T* entries = a_[row];
    const int64_t base = length - row_shift_[row];
    int64_t nearest = 0;
    int64_t least = kUnreachable;
    for (int64_t k = 0; k < open; ++k) {
      const int64_t j = columns_[k];
      if (entries[j] != 0.0) {
        const int64_t distance =
            base - column_shift_[j] - ExponentOf(entries[j]);
        if (distance < distance_[j]) {
          distance_[j] = distance;
          reached_from_[j] = row;
        }
      }
      if (distance_[j] < least ||
          (distance_[j] == least && row_of_[j] == kNone)) {
        least = distance_[j];
        nearest = k;
      }
    }
    return nearest;
  }

  MatrixViewOf<T> a_;
  std::vector<int64_t> row_shift_;
  std::vector<int64_t> column_shift_;
  std::vector<int64_t> column_of_;
  std::vector<int64_t> row_of_;

  // Of the search for one path.
  std::vector<int64_t> distance_;
  std::vector<int64_t> reached_from_;
  std::vector<int64_t> columns_;
};

}  // namespace

int64_t Scaling::Sum() const {
  return std::accumulate(rows.begin(), rows.end(), int64_t{0}) +
         std::accumulate(columns.begin(), columns.end(), int64_t{0});
}

template <typename T>
absl::StatusOr<bool> Balance(const MatrixViewOf<T>& a, int64_t first,
                             Scaling& scaling, const Execution& execution) {
  Assignment<T> assignment(a.Corner(first));
  for (int64_t i = 0; i < a.rows - first; ++i) {
    TW_RETURN_IF_ERROR(execution.CheckCancelled());
    if (!assignment.Match(i)) return false;
  }
  Scaling more(a.rows);
  for (int64_t k = first; k < a.rows; ++k) {
    more.rows[k] = assignment.row_shift(k - first);
    more.columns[k] = assignment.column_shift(k - first) + kBalancedExponent;
    scaling.rows[k] += more.rows[k];
    scaling.columns[k] += more.columns[k];
  }
  execution.RunInParts(
      0, a.rows, kRowsPerTask, [&](int64_t top, int64_t count) {
        for (int64_t i = top; i < top + count; ++i) {
          for (int64_t j = i < first ? first : 0; j < a.columns; ++j) {
            a[i][j] = TimesPowerOfTwo(a[i][j], more.rows[i] + more.columns[j]);
          }
        }
      });
  return true;
}

template absl::StatusOr<bool> Balance(const MatrixView&, int64_t, Scaling&,
                                      const Execution&);
template absl::StatusOr<bool> Balance(const MatrixViewOf<Complex>&, int64_t,
                                      Scaling&, const Execution&);

}  // namespace tensorwell::det
