#include "core/dense/padded_matrix.h"

#include <algorithm>
#include <complex>

namespace tensorwell {

template <typename T>
void PaddedMatrix<T>::Allocate(int64_t rows, int64_t columns) {
  const int64_t bytes = BytesFor(rows, columns);
  if (storage_ == nullptr || storage_.get_deleter().bytes < bytes) {
    storage_.reset();
    storage_ = AllocateAligned(bytes);
  }
  view_ = {reinterpret_cast<T*>(storage_.get()), rows, columns,
           StrideFor(columns)};
}

template <typename T>
const MatrixViewOf<T>& PaddedMatrix<T>::Resize(int64_t rows, int64_t columns) {
  Allocate(rows, columns);
  for (int64_t i = 0; i < rows; ++i) {
    std::fill(view_[i] + columns, view_[i] + WholeLines(columns), 0.0);
  }
  return view_;
}

template <typename T>
const MatrixViewOf<T>& PaddedMatrix<T>::ResizeToZeros(int64_t rows,
                                                      int64_t columns) {
  Allocate(rows, columns);
  std::fill_n(view_.data, rows * view_.stride, 0.0);
  return view_;
}

template class PaddedMatrix<double>;
template class PaddedMatrix<std::complex<double>>;

}  // namespace tensorwell
