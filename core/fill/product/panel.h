// Blocks of doubles, and the SIMD loops over them that a product needs.
#ifndef TENSORWELL_CORE_FILL_PRODUCT_PANEL_H_
#define TENSORWELL_CORE_FILL_PRODUCT_PANEL_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "core/dense/matrix_view.h"

namespace tensorwell::product {

// The length of a row with the zeros that follow it: whole vectors on every
// target, so that no loop has a tail.
constexpr int64_t Padded(int64_t length) { return (length + 7) / 8 * 8; }

// A matrix with padded rows, whose memory serves one size after another.
class Panel {
 public:
  static int64_t BytesFor(int64_t rows, int64_t columns) {
    return rows * StrideFor(columns) * int64_t{sizeof(double)};
  }

  // Leaves the elements undefined, and the padding 0.
  const MatrixView& Resize(int64_t rows, int64_t columns);
  const MatrixView& ResizeToZeros(int64_t rows, int64_t columns);

  const MatrixView& view() const { return view_; }

 private:
  // A power of two would put all of a column in one set of the cache.
  static int64_t StrideFor(int64_t columns) { return Padded(columns) | 8; }

  std::unique_ptr<double[]> memory_;
  int64_t capacity_ = 0;
  MatrixView view_ = {};
};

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

// The views below are those of Panels.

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
