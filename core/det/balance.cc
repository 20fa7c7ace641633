#include "core/det/balance.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/det/scaled_double.h"

namespace tensorwell::det {
namespace {

// The exponent of the common size. It leaves room for a panel's growth above,
// and the rest of the range for what cancellation leaves below.
constexpr int64_t kBalancedExponent = 512;

constexpr int64_t kUnreachable = std::numeric_limits<int64_t>::max();
constexpr int64_t kNone = -1;

// The Hungarian method for the permutation with the largest sum of exponents.
// Its dual variables are the scaling (Olschowka and Neumaier, 1996):
// throughout, exponent(i, j) + row_shift(i) + column_shift(j) is at most 0 in
// the rows that are matched, and is 0 at their matches.
class Assignment {
 public:
  explicit Assignment(const MatrixView& a)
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
        largest[j] = std::max(largest[j], std::abs(a[i][j]));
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
    const double* entries = a_[row];
    const int64_t base = length - row_shift_[row];
    int64_t nearest = 0;
    int64_t least = kUnreachable;
    for (int64_t k = 0; k < open; ++k) {
      const int64_t j = columns_[k];
      if (entries[j] != 0) {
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

  MatrixView a_;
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

absl::StatusOr<int64_t> Balance(const MatrixView& a, Cancelled cancelled) {
  Assignment assignment(a);
  bool matched = true;
  for (int64_t i = 0; i < a.rows && matched; ++i) {
    TW_RETURN_IF_ERROR(CheckCancelled(cancelled));
    matched = assignment.Match(i);
  }
  int64_t exponent = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    const int64_t shift = assignment.row_shift(i) + kBalancedExponent;
    exponent -= shift + assignment.column_shift(i);
    for (int64_t j = 0; j < a.columns; ++j) {
      a[i][j] =
          matched ? TimesPowerOfTwo(a[i][j], shift + assignment.column_shift(j))
                  : 0;
    }
  }
  return exponent;
}

}  // namespace tensorwell::det
