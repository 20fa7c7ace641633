// Elements alone, row-major and little-endian.
#ifndef TENSORWELL_CLIENT_FORMATS_RAW_H_
#define TENSORWELL_CLIENT_FORMATS_RAW_H_

#include "absl/status/statusor.h"
#include "client/formats/tensor.h"

namespace tensorwell {

std::optional<int64_t> DeclaredRawSize(ByteSource& start,
                                       const ReadHints& hints);

// Needs a dtype. Without a shape, the tensor has one axis.
absl::StatusOr<TensorReader> ReadRaw(const SharedSource& source,
                                     const ReadHints& hints);

absl::Status WriteRaw(const TensorInfo& info, ElementProducer produce,
                      ByteSink& out);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_RAW_H_
