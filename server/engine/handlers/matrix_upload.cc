#include "server/engine/handlers/matrix_upload.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "core/base/status.h"

namespace tensorwell::server {

MatrixUpload::MatrixUpload(const Shape& shape, const DTypeInfo& type,
                           const BufferPool& buffers)
    : upload_(shape, type),
      buffers_(buffers),
      matrix_bytes_(shape.back() * shape.back() * type.size) {}

absl::Status MatrixUpload::Add(v1::Tensor piece) {
  struct Storage {
    v1::Tensor piece;
    std::string converted;
  };
  const auto storage = std::make_shared<Storage>();
  storage->piece = std::move(piece);
  TW_ASSIGN_OR_RETURN(const auto raw,
                      upload_.Admit(storage->piece, storage->converted));
  const std::byte* bytes = raw.data();
  int64_t size = std::ssize(raw);
  if (size == 0) return absl::OkStatus();

  if (partial_ != nullptr) {
    const int64_t copied = ExtendPartial(bytes, size);
    bytes += copied;
    size -= copied;
  }
  if (size >= matrix_bytes_) {
    ready_.push_back({{storage, bytes}, size / matrix_bytes_});
  }
  if (const int64_t rest = size % matrix_bytes_; rest > 0) {
    partial_ = buffers_.Get(matrix_bytes_);
    ExtendPartial(bytes + size - rest, rest);
  }
  return absl::OkStatus();
}

int64_t MatrixUpload::ExtendPartial(const std::byte* bytes, int64_t size) {
  const int64_t copied = std::min(size, matrix_bytes_ - partial_bytes_);
  std::memcpy(partial_.get() + partial_bytes_, bytes, copied);
  partial_bytes_ += copied;
  if (partial_bytes_ == matrix_bytes_) {
    ready_.push_back({std::exchange(partial_, nullptr), 1});
    partial_bytes_ = 0;
  }
  return copied;
}

Matrices MatrixUpload::Take(int64_t most) {
  if (ready_.empty()) return {};
  Matrices& front = ready_.front();
  Matrices taken = {front.elements, std::min(most, front.count)};
  front = {{taken.elements, taken.elements.get() + taken.count * matrix_bytes_},
           front.count - taken.count};
  if (front.count == 0) ready_.pop_front();
  return taken;
}

}  // namespace tensorwell::server
