#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_UPLOAD_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_UPLOAD_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "client/cpp/tensor.h"
#include "core/base/status.h"
#include "tensorwell/v1/tensor.pb.h"

namespace tensorwell {

// What one request carries. Any server takes so much.
inline constexpr int64_t kUploadBytes = 1 << 20;

inline absl::StatusOr<int64_t> ElementsPerUpload(const TensorSource& source) {
  const DTypeInfo* type = FindDType(source.dtype);
  if (type == nullptr)
    return Invalid("a tensor needs a dtype, such as FLOAT32");
  return kUploadBytes / type->size;
}

inline void DeclareUpload(ShapeView shape, DType dtype, v1::Tensor& tensor) {
  tensor.mutable_shape()->Assign(shape.begin(), shape.end());
  tensor.set_dtype(dtype);
}

// Makes `count` elements of `source`, from `first` on, the data of `tensor`.
inline absl::Status ReadUpload(const TensorSource& source, int64_t first,
                               int64_t count, v1::Tensor& tensor) {
  std::string& data = *tensor.mutable_data();
  data.resize(count * InfoOf(source.dtype).size);
  if (count == 0) return absl::OkStatus();
  return source.read(first,
                     {reinterpret_cast<std::byte*>(data.data()), data.size()});
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_UPLOAD_H_
