#ifndef TENSORWELL_CORE_FILL_MATRIX_MATRIX_SHAPE_H_
#define TENSORWELL_CORE_FILL_MATRIX_MATRIX_SHAPE_H_

#include <algorithm>
#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"

namespace tensorwell {

// The extents of each matrix of a tensor: its last two axes.
struct MatrixShape {
  int64_t elements() const { return rows * columns; }
  int64_t full_rank() const { return std::min(rows, columns); }
  bool is_square() const { return rows == columns; }
  std::string ToString() const { return absl::StrCat(rows, " x ", columns); }

  int64_t rows;
  int64_t columns;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_MATRIX_MATRIX_SHAPE_H_
