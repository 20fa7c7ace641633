#ifndef TENSORWELL_CORE_DENSE_MATRIX_VIEW_H_
#define TENSORWELL_CORE_DENSE_MATRIX_VIEW_H_

#include <cstdint>
#include <type_traits>

namespace tensorwell {

// Row-major entries that someone else owns. T is double or a complex of them.
template <typename T>
struct MatrixViewOf {
  T* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;

  T* operator[](int64_t row) const { return data + row * stride; }

  MatrixViewOf Block(int64_t row, int64_t column, int64_t height,
                     int64_t width) const {
    return {(*this)[row] + column, height, width, stride};
  }

  // What is left without the first `count` rows and columns.
  MatrixViewOf Corner(int64_t count) const {
    return Block(count, count, rows - count, columns - count);
  }

  // The same memory, with a complex entry as two columns.
  MatrixViewOf<double> Parts() const {
    constexpr int64_t kParts = std::is_same_v<T, double> ? 1 : 2;
    return {reinterpret_cast<double*>(data), rows, kParts * columns,
            kParts * stride};
  }
};

using MatrixView = MatrixViewOf<double>;

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_DENSE_MATRIX_VIEW_H_
