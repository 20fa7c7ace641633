// The SIMD loops that a product needs over panels: blocks of its operands.
#ifndef TENSORWELL_CORE_FILL_PRODUCT_PANEL_H_
#define TENSORWELL_CORE_FILL_PRODUCT_PANEL_H_

#include <cstdint>
#include <vector>

#include "core/dense/padded_matrix.h"

namespace tensorwell::product {

// Whether the lines of a panel are its rows or its columns.
enum class Along { kRows, kColumns };

// What is known of some lines, in padded lists with an entry for each.
struct LineMeasures {
  void Reset(int64_t lines);

  std::vector<double> squares;  // The sum of its elements' squares.
  std::vector<double> largest;  // In magnitude.
  // The largest power of two that divides every element; infinite if all are 0.
  std::vector<double> quantum;
};

// Each view below is that of a whole PaddedMatrix, whose padding is 0.

// Adds the elements of `panel` to what is known of its lines.
void Measure(const MatrixView& panel, Along along, LineMeasures& measures);

// Rounds each element to a multiple of its line's entry in `grids`, a power of
// two above 2^-51 times the element. That goes to `top`, and what is left, with
// no error, stays in `panel`.
void Peel(const MatrixView& panel, Along along, const double* grids,
          const MatrixView& top);

// Subtracts `terms` from high + low, and sets it to 0. Only `low` is rounded.
void SubtractAndClear(const MatrixView& terms, const MatrixView& high,
                      const MatrixView& low);

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_PANEL_H_
