#ifndef TENSORWELL_CORE_DENSE_MATRIX_VIEW_H_
#define TENSORWELL_CORE_DENSE_MATRIX_VIEW_H_

#include <cstdint>

namespace tensorwell {

// Row-major doubles that someone else owns.
struct MatrixView {
  double* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;

  double* operator[](int64_t row) const { return data + row * stride; }

  MatrixView Block(int64_t row, int64_t column, int64_t height,
                   int64_t width) const {
    return {(*this)[row] + column, height, width, stride};
  }

  // What is left without the first `count` rows and columns.
  MatrixView Corner(int64_t count) const {
    return Block(count, count, rows - count, columns - count);
  }
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_DENSE_MATRIX_VIEW_H_
