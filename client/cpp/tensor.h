// Tensors on the caller's side: borrowed, owned, or read piece by piece.
// Elements are little-endian and row-major, one byte per bool or 4-bit element.
#ifndef TENSORWELL_CLIENT_CPP_TENSOR_H_
#define TENSORWELL_CLIENT_CPP_TENSOR_H_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// The dtype whose elements are T. Specialise it for a float type of your own;
// client/cpp/eigen.h does so for Eigen::half and Eigen::bfloat16.
template <typename T>
inline constexpr DType kDTypeOf = v1::DTYPE_UNSPECIFIED;
// clang-format off
template <> inline constexpr DType kDTypeOf<bool> = v1::BOOL;
template <> inline constexpr DType kDTypeOf<int8_t> = v1::INT8;
template <> inline constexpr DType kDTypeOf<int16_t> = v1::INT16;
template <> inline constexpr DType kDTypeOf<int32_t> = v1::INT32;
template <> inline constexpr DType kDTypeOf<int64_t> = v1::INT64;
template <> inline constexpr DType kDTypeOf<uint8_t> = v1::UINT8;
template <> inline constexpr DType kDTypeOf<uint16_t> = v1::UINT16;
template <> inline constexpr DType kDTypeOf<uint32_t> = v1::UINT32;
template <> inline constexpr DType kDTypeOf<uint64_t> = v1::UINT64;
template <> inline constexpr DType kDTypeOf<float> = v1::FLOAT32;
template <> inline constexpr DType kDTypeOf<double> = v1::FLOAT64;
template <> inline constexpr DType kDTypeOf<std::complex<float>> = v1::COMPLEX64;
template <> inline constexpr DType kDTypeOf<std::complex<double>> = v1::COMPLEX128;
// clang-format on

template <typename T>
concept Element = kDTypeOf<T>
!= v1::DTYPE_UNSPECIFIED;

// Refuses to read elements of dtype `held` as `wanted`.
absl::Status CheckElementType(DType held, DType wanted);

// A tensor in the caller's memory, which must outlive the view.
struct TensorView {
  // TensorView::Of<double>({2, 2}, {1, 2, 3, 4}) lasts as long as its
  // statement.
  template <Element T>
  static TensorView Of(Shape shape, absl::Span<const T> values) {
    return {std::move(shape),
            kDTypeOf<T>,
            {reinterpret_cast<const std::byte*>(values.data()),
             values.size() * sizeof(T)}};
  }

  Shape shape;
  DType dtype;
  absl::Span<const std::byte> bytes;
};

// A tensor that need not fit in memory, such as one in a file.
struct TensorSource {
  // Reads `view`, whose memory must outlive the source. Refuses bytes that do
  // not match its shape.
  static absl::StatusOr<TensorSource> Of(const TensorView& view);

  Shape shape;
  DType dtype;
  // Fills `out` with whole elements, from row-major index `first` on. It is
  // called from one thread at a time, and may be asked for a run again.
  std::function<absl::Status(int64_t first, absl::Span<std::byte> out)> read;
};

// A tensor that owns its elements, which are aligned for any SIMD load.
class Tensor {
 public:
  // The elements are left uninitialised.
  static absl::StatusOr<Tensor> Allocate(Shape shape, DType dtype);

  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  int64_t size() const;  // In elements.

  absl::Span<std::byte> bytes() { return {data_.get(), byte_size_}; }
  absl::Span<const std::byte> bytes() const {
    return {data_.get(), byte_size_};
  }
  TensorView view() const { return {shape_, dtype_, bytes()}; }

  // The elements, if they are Ts.
  template <Element T>
  absl::StatusOr<absl::Span<T>> values() {
    if (absl::Status status = CheckElementType(dtype_, kDTypeOf<T>);
        !status.ok()) {
      return status;
    }
    return absl::Span<T>(reinterpret_cast<T*>(data_.get()), size());
  }
  template <Element T>
  absl::StatusOr<absl::Span<const T>> values() const {
    return const_cast<Tensor*>(this)->values<T>();
  }

 private:
  struct Free {
    void operator()(std::byte* data) const { std::free(data); }
  };

  Tensor() = default;

  Shape shape_;
  DType dtype_ = v1::DTYPE_UNSPECIFIED;
  size_t byte_size_ = 0;
  std::unique_ptr<std::byte, Free> data_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_TENSOR_H_
