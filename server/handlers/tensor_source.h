#ifndef TENSORWELL_SERVER_HANDLERS_TENSOR_SOURCE_H_
#define TENSORWELL_SERVER_HANDLERS_TENSOR_SOURCE_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "core/fill/compile.h"
#include "core/tensor/selection.h"
#include "server/flow/handler.h"
#include "server/flow/resources.h"

namespace tensorwell::server {

// A compiled spec holds its parameters as given, and as tables made from them.
inline constexpr int kCompiledCopies = 3;

// The error for a request with no spec. It holds a request to paste.
absl::Status MissingSpec();

// A run of a slice's elements that one task generates.
struct Chunk {
  int64_t offset;
  int64_t count;
  Lane lane;
};

// The slice of a tensor that a request names, cut into chunks. Safe on many
// threads.
class TensorSource {
 public:
  // Chunks of a tensor with no granule are multiples of this, but for the last.
  static constexpr int64_t kChunkQuantum = 2048;

  static absl::StatusOr<std::unique_ptr<TensorSource>> Open(
      v1::TensorSpec spec, const AxisSlices& slices,
      const Resources& resources);

  TensorSource(CompiledSpec spec, Selection selection,
               const Resources& resources);

  const CompiledSpec& spec() const { return spec_; }
  const Selection& selection() const { return selection_; }

  // Checks that the run exists, can be generated and is within the limits.
  absl::Status CheckRead(int64_t offset, int64_t count) const;

  // The first chunk of the run from `offset` up to `end`. Chunks are sized to
  // take a millisecond or two, by the time that earlier ones took.
  Chunk ChunkAt(int64_t offset, int64_t end) const;

  Buffer Read(const Chunk& chunk) const;

  // A run of any length in one buffer. It looks at `cancelled` between chunks.
  absl::StatusOr<Buffer> ReadLong(int64_t offset, int64_t count,
                                  const std::atomic<bool>& cancelled) const;

  // The most elements in a chunk of a run of `count`.
  int64_t MaxChunkElements(int64_t count) const;
  // The most memory that Read takes for such a chunk, its result included.
  int64_t MaxReadBytes(int64_t count) const;

 private:
  const CompiledSpec spec_;
  const Selection selection_;
  const Resources& resources_;
  int64_t group_elements_ = 1;  // Of the slice, in one granule of the tensor.
  int64_t max_chunk_elements_;
  mutable std::atomic<int64_t> chunk_elements_;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_HANDLERS_TENSOR_SOURCE_H_
