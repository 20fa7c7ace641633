#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_MATRIX_UPLOAD_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_MATRIX_UPLOAD_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>

#include "absl/status/status.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "server/engine/buffer_pool.h"
#include "server/engine/handlers/upload.h"
#include "tensorwell/v1/tensor.pb.h"

namespace tensorwell::server {

// Consecutive matrices in memory.
struct Matrices {
  std::shared_ptr<const std::byte> elements;
  int64_t count = 0;
};

// Turns runs of elements, cut anywhere, into whole matrices. Only a matrix that
// spans messages is copied.
class MatrixUpload {
 public:
  // `shape` is a valid one of square matrices.
  MatrixUpload(const Shape& shape, const DTypeInfo& type,
               const BufferPool& buffers);

  // Refuses a piece that contradicts the shape or the dtype, or overruns them.
  absl::Status Add(v1::Tensor piece);

  // Refuses an upload that lacks elements.
  absl::Status CheckComplete() const { return upload_.CheckComplete(); }

  // Up to `most` of the next matrices; none if more pieces must come first.
  Matrices Take(int64_t most);

 private:
  // Copies up to the end of the matrix in `partial_`; returns how many bytes.
  int64_t ExtendPartial(const std::byte* bytes, int64_t size);

  Upload upload_;
  const BufferPool& buffers_;
  const int64_t matrix_bytes_;
  std::deque<Matrices> ready_;
  Buffer partial_;
  int64_t partial_bytes_ = 0;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_MATRIX_UPLOAD_H_
