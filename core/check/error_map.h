#ifndef TENSORWELL_CORE_CHECK_ERROR_MAP_H_
#define TENSORWELL_CORE_CHECK_ERROR_MAP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/check/judge.h"
#include "core/tensor/shape.h"

namespace tensorwell::check {

// A small picture of the last two axes of a tensor, with the matrices of a
// batch laid over each other.
class ErrorMap {
 public:
  explicit ErrorMap(ShapeView shape);

  // As Pattern::Add.
  void Add(int64_t row, int64_t column, absl::Span<const Outcome> outcomes);

  // A character for each cell: '#' if all that were checked in it are wrong,
  // 'x' if some are, '.' if none is, and a space if none was checked.
  std::vector<std::string> Lines() const;

  // Powers of two, so that cells line up with a kernel's tiles.
  int64_t cell_height() const { return int64_t{1} << row_shift_; }
  int64_t cell_width() const { return int64_t{1} << column_shift_; }

 private:
  int64_t rows_;  // Of one matrix.
  int row_shift_;
  int column_shift_;
  int64_t width_;  // In cells.
  // Bit 0 is set if the cell has a right element, and bit 1 if a wrong one.
  std::vector<uint8_t> cells_;
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_ERROR_MAP_H_
