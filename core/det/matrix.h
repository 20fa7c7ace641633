// Reading real and complex matrices, and what their entries show at a glance.
#ifndef TENSORWELL_CORE_DET_MATRIX_H_
#define TENSORWELL_CORE_DET_MATRIX_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/dense/padded_matrix.h"
#include "core/det/scalar.h"
#include "core/tensor/dtype.h"
#include "core/tensor/element.h"

namespace tensorwell::det {

// Copies consecutive rows of `type` into whole rows of a PaddedMatrix, and sets
// their padding to 0.
template <typename T>
void LoadRows(const std::byte* elements, const DTypeInfo& type,
              const MatrixViewOf<T>& rows) {
  const MatrixView parts = rows.Parts();
  const bool is_double = PartOf(type).dtype == v1::FLOAT64;
  for (int64_t i = 0; i < rows.rows; ++i) {
    const std::byte* row = elements + i * rows.columns * type.size;
    if (is_double) {
      std::memcpy(parts[i], row, parts.columns * sizeof(double));
    } else {
      LoadDoubles(row, type, absl::MakeSpan(parts[i], parts.columns));
    }
    std::fill(rows[i] + rows.columns, rows[i] + WholeLines(rows.columns), 0.0);
  }
}

// The largest Size of an entry, or NaN if one is not finite.
template <typename T>
double LargestEntry(const MatrixViewOf<T>& a) {
  double largest = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) {
      if (!IsFinite(a[i][j])) return kNotANumber;
      largest = std::max(largest, Size(a[i][j]));
    }
  }
  return largest;
}

// Whether all entries above the diagonal are 0, or all below it.
template <typename T>
bool IsTriangular(const MatrixViewOf<T>& a) {
  bool lower = true;
  bool upper = true;
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < i; ++j) {
      lower = lower && a[j][i] == 0.0;
      upper = upper && a[i][j] == 0.0;
    }
    if (!lower && !upper) return false;
  }
  return true;
}

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_MATRIX_H_
