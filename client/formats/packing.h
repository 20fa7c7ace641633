// Elements as safetensors and ONNX store them: two to a byte if they have 4
// bits, the first in the low ones, and otherwise as they are.
#ifndef TENSORWELL_CLIENT_FORMATS_PACKING_H_
#define TENSORWELL_CLIENT_FORMATS_PACKING_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// The bytes that the tensor takes in such a file. An odd element fills a byte.
absl::StatusOr<int64_t> PackedSizeOf(const TensorInfo& info);

// Refuses a size other than `stored_bytes`.
absl::Status CheckPackedSize(const TensorInfo& info, int64_t stored_bytes);

// TensorReader::Create, for elements as such a file holds them.
absl::StatusOr<TensorReader> ReadPacked(TensorInfo info, SharedSource stored);

// 4-bit elements that have a byte each, without whatever its upper bits hold.
SharedSource LowNibbles(SharedSource elements);

// ProduceExactly, packing the elements on their way to `out`.
absl::Status WritePacked(const TensorInfo& info, ElementProducer produce,
                         ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_PACKING_H_
