// Eigen views of tensors, and tensor views of Eigen matrices. Nothing is
// copied.
#ifndef TENSORWELL_CLIENT_CPP_EIGEN_H_
#define TENSORWELL_CLIENT_CPP_EIGEN_H_

#include <Eigen/Core>
#include <cstdint>

#include "absl/status/statusor.h"
#include "client/cpp/tensor.h"
#include "core/base/status.h"

namespace tensorwell {

template <>
inline constexpr DType kDTypeOf<Eigen::half> = v1::FLOAT16;
template <>
inline constexpr DType kDTypeOf<Eigen::bfloat16> = v1::BFLOAT16;

template <typename T>
using RowMajorMatrix =
    Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// All elements, in row-major order.
template <Element T>
absl::StatusOr<Eigen::Map<Eigen::VectorX<T>>> AsVector(Tensor& tensor) {
  TW_ASSIGN_OR_RETURN(const absl::Span<T> values, tensor.values<T>());
  return Eigen::Map<Eigen::VectorX<T>>(values.data(), tensor.size());
}

// Matrix number `index`, in row-major order, of a tensor [..., rows, columns].
template <Element T>
absl::StatusOr<Eigen::Map<RowMajorMatrix<T>>> AsMatrix(Tensor& tensor,
                                                       int64_t index = 0) {
  TW_ASSIGN_OR_RETURN(const absl::Span<T> values, tensor.values<T>());
  const ShapeView shape = tensor.shape();
  if (shape.size() < 2 || index < 0 ||
      index >= *ElementCount(shape.first(shape.size() - 2))) {
    return Invalid("shape ", FormatShape(shape), " holds no matrix number ",
                   index);
  }
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  return Eigen::Map<RowMajorMatrix<T>>(values.data() + index * rows * columns,
                                       rows, columns);
}

// A matrix as it lies in memory. A column-major one is thus seen transposed,
// which leaves its determinant as it is.
template <typename Derived>
TensorView ViewOf(const Eigen::PlainObjectBase<Derived>& matrix) {
  return TensorView::Of<typename Derived::Scalar>(
      Derived::IsRowMajor ? Shape{matrix.rows(), matrix.cols()}
                          : Shape{matrix.cols(), matrix.rows()},
      {matrix.data(), static_cast<size_t>(matrix.size())});
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_EIGEN_H_
