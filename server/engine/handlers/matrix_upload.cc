#include "server/engine/handlers/matrix_upload.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/wire.h"

namespace tensorwell::server {

MatrixUpload::MatrixUpload(Shape shape, const DTypeInfo& type,
                           const BufferPool& buffers)
    : shape_(std::move(shape)),
      type_(type),
      buffers_(buffers),
      expected_elements_(*ElementCount(shape_)),
      matrix_bytes_(shape_.back() * shape_.back() * type.size) {}

absl::Status MatrixUpload::Add(v1::Tensor piece) {
  if ((!piece.shape().empty() && ShapeView(piece.shape()) != shape_) ||
      (piece.dtype() != v1::DTYPE_UNSPECIFIED &&
       piece.dtype() != type_.dtype)) {
    return Invalid("the first message gave ", type_.name, FormatShape(shape_),
                   " and a later one differs; leave shape and dtype out of it");
  }
  struct Storage {
    v1::Tensor piece;
    std::string converted;
  };
  const auto storage = std::make_shared<Storage>();
  storage->piece = std::move(piece);
  TW_ASSIGN_OR_RETURN(const auto raw,
                      RawElements(storage->piece, type_, storage->converted));
  const std::byte* bytes = raw.data();
  int64_t size = std::ssize(raw);
  if (size == 0) return absl::OkStatus();
  received_elements_ += size / type_.size;
  if (received_elements_ > expected_elements_) {
    return WrongCount(received_elements_);
  }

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

absl::Status MatrixUpload::CheckComplete() const {
  if (received_elements_ == expected_elements_) return absl::OkStatus();
  return WrongCount(received_elements_);
}

absl::Status MatrixUpload::WrongCount(int64_t elements) const {
  return Invalid("shape ", FormatShape(shape_), " takes ", expected_elements_,
                 " elements, but ", elements, " were sent");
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
