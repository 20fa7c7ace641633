#include "client/cpp/tensor.h"

#include <algorithm>

#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr size_t kAlignment = 64;

absl::StatusOr<size_t> ByteSizeOf(ShapeView shape, DType dtype) {
  const DTypeInfo* type = FindDType(dtype);
  if (type == nullptr)
    return Invalid("a tensor needs a dtype, such as FLOAT32");
  return ByteSize(shape, type->size);
}

}  // namespace

absl::Status CheckElementType(DType held, DType wanted) {
  if (held == wanted) return absl::OkStatus();
  return Invalid("the elements are ", InfoOf(held).name, ", not ",
                 InfoOf(wanted).name,
                 "; change the spec's dtype or the C++ type");
}

absl::StatusOr<TensorSource> TensorSource::Of(const TensorView& view) {
  TW_ASSIGN_OR_RETURN(const size_t size, ByteSizeOf(view.shape, view.dtype));
  const DTypeInfo& type = InfoOf(view.dtype);
  if (size != view.bytes.size()) {
    return Invalid("shape ", FormatShape(view.shape), " of ", type.name,
                   " takes ", size, " bytes, but ", view.bytes.size(),
                   " were given");
  }
  return TensorSource{
      view.shape, view.dtype,
      [bytes = view.bytes, &type](int64_t first, absl::Span<std::byte> out) {
        std::copy_n(bytes.begin() + first * type.size, out.size(), out.begin());
        return absl::OkStatus();
      }};
}

absl::StatusOr<Tensor> Tensor::Allocate(Shape shape, DType dtype) {
  Tensor tensor;
  TW_ASSIGN_OR_RETURN(tensor.byte_size_, ByteSizeOf(shape, dtype));
  const size_t padded = (tensor.byte_size_ / kAlignment + 1) * kAlignment;
  tensor.data_.reset(
      static_cast<std::byte*>(std::aligned_alloc(kAlignment, padded)));
  if (tensor.data_ == nullptr) {
    return OverLimit("no memory for the ", tensor.byte_size_,
                     " bytes of shape ", FormatShape(shape),
                     "; take a slice, or use FillChunks");
  }
  tensor.shape_ = std::move(shape);
  tensor.dtype_ = dtype;
  return tensor;
}

int64_t Tensor::size() const {
  return static_cast<int64_t>(byte_size_) / InfoOf(dtype_).size;
}

}  // namespace tensorwell
