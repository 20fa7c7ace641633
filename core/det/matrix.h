// Real and complex matrices in memory.
#ifndef TENSORWELL_CORE_DET_MATRIX_H_
#define TENSORWELL_CORE_DET_MATRIX_H_

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

#include "core/det/scalar.h"
#include "core/tensor/dtype.h"
#include "core/tensor/element.h"

namespace tensorwell::det {

// The doubles in a cache line, and in the widest vector.
inline constexpr int64_t kLineWidth = 8;

constexpr int64_t WholeLines(int64_t count) {
  return (count + kLineWidth - 1) / kLineWidth * kLineWidth;
}

// Row-major entries that someone else owns.
template <typename T>
struct View {
  T* data;
  int64_t rows;
  int64_t columns;
  int64_t stride;

  T* operator[](int64_t row) const { return data + row * stride; }

  View Block(int64_t row, int64_t column, int64_t height, int64_t width) const {
    return {(*this)[row] + column, height, width, stride};
  }

  // What is left without the first `count` rows and columns.
  View Corner(int64_t count) const {
    return Block(count, count, rows - count, columns - count);
  }

  // The same memory, with a complex entry as two columns.
  View<double> Parts() const {
    constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;
    return {reinterpret_cast<double*>(data), rows, kParts * columns,
            kParts * stride};
  }
};

// Advice to the system, for memory of several megabytes. Faulting in small
// pages would take a sixth of the time of a large determinant.
void PreferHugePages(void* memory, size_t bytes);

// Room for entries. Rows are aligned to kLineWidth entries and padded to a
// multiple of it. Clear and Load both zero the padding.
template <typename T>
class Matrix {
 public:
  Matrix(int64_t rows, int64_t columns)
      // An odd number of lines spreads a column over all sets of the cache.
      : view_{nullptr, rows, columns, WholeLines(columns) | kLineWidth} {
    storage_ = hwy::AllocateAligned<T>(rows * view_.stride);
    if (storage_ == nullptr) throw std::bad_alloc();
    view_.data = storage_.get();
    PreferHugePages(view_.data, rows * view_.stride * sizeof(T));
  }

  const View<T>& view() const { return view_; }

  void Clear() const { std::fill(view_[0], view_[view_.rows], 0.0); }

  // Copies `count` rows, from row `first` on, out of a whole matrix of `type`.
  void Load(const std::byte* elements, const DTypeInfo& type, int64_t first,
            int64_t count) const {
    const View<double> parts = view_.Parts();
    for (int64_t i = first; i < first + count; ++i) {
      LoadDoubles(elements + i * view_.columns * type.size, type,
                  absl::MakeSpan(parts[i], parts.columns));
      std::fill(view_[i] + view_.columns, view_[i] + WholeLines(view_.columns),
                0.0);
    }
  }

 private:
  hwy::AlignedFreeUniquePtr<T[]> storage_;
  View<T> view_;
};

// The largest Size of an entry, or NaN if one is not finite.
template <typename T>
double LargestEntry(const View<T>& a) {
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
bool IsTriangular(const View<T>& a) {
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
