// Between v1::Tensor messages and raw elements.
#ifndef TENSORWELL_CORE_TENSOR_WIRE_H_
#define TENSORWELL_CORE_TENSOR_WIRE_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "tensorwell/v1/tensor.pb.h"

namespace tensorwell {

// The dtype that `tensor` states, or else that of its list. With no elements
// either, it is FLOAT64.
absl::StatusOr<DType> DTypeOf(const v1::Tensor& tensor);

// Refuses a cut element, and bits beyond those of a dtype of fewer than 8.
absl::Status CheckRawElements(absl::Span<const std::byte> raw,
                              const DTypeInfo& type);

// The elements that `tensor` holds, however many, as raw bytes of `type`.
// Refuses two sources of elements, a cut element and a value that the dtype
// cannot hold. The result points into `tensor` or, if a list was converted,
// into `storage`.
absl::StatusOr<absl::Span<const std::byte>> RawElements(
    const v1::Tensor& tensor, const DTypeInfo& type, std::string& storage);

// Appends raw elements to the list of `tensor` that suits their dtype. On the
// wire a number then takes at most kMaxReadableElementBytes.
void AppendReadable(absl::Span<const std::byte> elements, const DTypeInfo& type,
                    v1::Tensor& tensor);

inline constexpr int kMaxReadableElementBytes = 10;

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_WIRE_H_
