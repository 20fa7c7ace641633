#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_UPLOAD_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_UPLOAD_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/tensor.pb.h"

namespace tensorwell::server {

// Checks and counts the pieces of a tensor that comes in several messages.
class Upload {
 public:
  // `shape` is valid.
  Upload(Shape shape, const DTypeInfo& type);

  // The raw elements of the next piece, in `piece` or in `storage`. Refuses one
  // that contradicts the shape or the dtype, or overruns them.
  absl::StatusOr<absl::Span<const std::byte>> Admit(const v1::Tensor& piece,
                                                    std::string& storage);

  // Refuses an upload that lacks elements.
  absl::Status CheckComplete() const;

  int64_t received() const { return received_; }  // In elements.

 private:
  absl::Status WrongCount() const;

  const Shape shape_;
  const DTypeInfo& type_;
  const int64_t expected_;
  int64_t received_ = 0;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_UPLOAD_H_
