#include "server/engine/handlers/upload.h"

#include <utility>

#include "core/base/status.h"
#include "core/tensor/wire.h"

namespace tensorwell::server {

Upload::Upload(Shape shape, const DTypeInfo& type)
    : shape_(std::move(shape)), type_(type), expected_(*ElementCount(shape_)) {}

absl::StatusOr<absl::Span<const std::byte>> Upload::Admit(
    const v1::Tensor& piece, std::string& storage) {
  if ((!piece.shape().empty() && ShapeView(piece.shape()) != shape_) ||
      (piece.dtype() != v1::DTYPE_UNSPECIFIED &&
       piece.dtype() != type_.dtype)) {
    return Invalid("the first message gave ", type_.name, FormatShape(shape_),
                   " and a later one differs; leave shape and dtype out of it");
  }
  TW_ASSIGN_OR_RETURN(const auto raw, RawElements(piece, type_, storage));
  received_ += std::ssize(raw) / type_.size;
  if (received_ > expected_) return WrongCount();
  return raw;
}

absl::Status Upload::CheckComplete() const {
  return received_ == expected_ ? absl::OkStatus() : WrongCount();
}

absl::Status Upload::WrongCount() const {
  return Invalid("shape ", FormatShape(shape_), " takes ", expected_,
                 " elements, but ", received_, " were sent");
}

}  // namespace tensorwell::server
