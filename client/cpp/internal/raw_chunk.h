#ifndef TENSORWELL_CLIENT_CPP_INTERNAL_RAW_CHUNK_H_
#define TENSORWELL_CLIENT_CPP_INTERNAL_RAW_CHUNK_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "client/cpp/internal/conversation.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// A FillResponse whose elements still lie in the transport's buffers. Parsing
// it as a message would copy them once more.
struct RawChunk {
  // Reads the next response, reusing this chunk's vectors.
  absl::Status Parse(WireMessage& wire);

  // `out` has room for byte_size.
  void CopyTo(std::byte* out) const;

  Shape shape;
  DType dtype = v1::DTYPE_UNSPECIFIED;
  int64_t offset = 0;
  int64_t total = 0;
  // Cut anywhere, even inside an element.
  std::vector<absl::Span<const std::byte>> pieces;
  size_t byte_size = 0;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_CPP_INTERNAL_RAW_CHUNK_H_
