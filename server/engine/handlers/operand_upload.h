#ifndef TENSORWELL_SERVER_ENGINE_HANDLERS_OPERAND_UPLOAD_H_
#define TENSORWELL_SERVER_ENGINE_HANDLERS_OPERAND_UPLOAD_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/fill/compile.h"
#include "server/engine/handlers/upload.h"

namespace tensorwell::server {

// Gathers the elements of the operands that a request gives without any. They
// come one operand after another: in pieces, or lent by a caller in this
// process.
class OperandUpload {
 public:
  // Finds those operands. `request` may be moved afterwards, but not copied.
  absl::Status Expect(google::protobuf::Message& request);

  // Refuses an upload that lacks elements.
  absl::Status CheckComplete() const;
  bool is_complete() const { return awaited_.empty(); }

  // The memory that the next piece makes it allocate: that of a whole operand,
  // if the piece is its first.
  int64_t BytesToAllocate() const;
  absl::Status Add(const v1::Tensor& piece);

  // All elements of the next operand, which outlive the call.
  absl::Status Borrow(absl::Span<const std::byte> elements);

  const DetachedElements& elements() const { return elements_; }
  int64_t held_bytes() const { return held_bytes_; }

 private:
  struct Awaited {
    std::string path;
    const v1::Tensor* tensor;
    const DTypeInfo& type;
    int64_t bytes;
    Upload upload;
    std::unique_ptr<std::byte[]> buffer = nullptr;
  };

  std::deque<Awaited> awaited_;
  std::vector<std::unique_ptr<std::byte[]>> buffers_;
  DetachedElements elements_;
  int64_t held_bytes_ = 0;
};

}  // namespace tensorwell::server

#endif  // TENSORWELL_SERVER_ENGINE_HANDLERS_OPERAND_UPLOAD_H_
