#ifndef TENSORWELL_CORE_DENSE_PADDED_MATRIX_H_
#define TENSORWELL_CORE_DENSE_PADDED_MATRIX_H_

#include <cstdint>

#include "core/base/aligned_memory.h"
#include "core/dense/matrix_view.h"

namespace tensorwell {

// The doubles in a cache line, and in the widest vector.
inline constexpr int64_t kLineWidth = 8;

constexpr int64_t WholeLines(int64_t count) {
  return (count + kLineWidth - 1) / kLineWidth * kLineWidth;
}

// A matrix whose rows are aligned, and padded to whole lines so that no SIMD
// loop over them has a tail. T is double or a complex of them.
template <typename T>
class PaddedMatrix {
 public:
  static int64_t BytesFor(int64_t rows, int64_t columns) {
    return rows * StrideFor(columns) * int64_t{sizeof(T)};
  }

  PaddedMatrix() = default;
  // Leaves the entries and the padding undefined.
  PaddedMatrix(int64_t rows, int64_t columns) { Allocate(rows, columns); }

  // These two reuse the memory if it is large enough, and set the padding to 0.
  // The first leaves the entries undefined.
  const MatrixViewOf<T>& Resize(int64_t rows, int64_t columns);
  const MatrixViewOf<T>& ResizeToZeros(int64_t rows, int64_t columns);

  const MatrixViewOf<T>& view() const { return view_; }

 private:
  // An odd number of lines spreads a column over all sets of the cache.
  static int64_t StrideFor(int64_t columns) {
    return WholeLines(columns) | kLineWidth;
  }

  void Allocate(int64_t rows, int64_t columns);

  AlignedMemory storage_;
  MatrixViewOf<T> view_ = {};
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_DENSE_PADDED_MATRIX_H_
