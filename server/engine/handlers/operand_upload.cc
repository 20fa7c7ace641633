#include "server/engine/handlers/operand_upload.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/given_operands.h"
#include "core/tensor/wire.h"

namespace tensorwell::server {
namespace {

bool HoldsElements(const v1::Tensor& tensor) {
  return !tensor.data().empty() || !tensor.floats().empty() ||
         !tensor.doubles().empty() || !tensor.ints().empty() ||
         !tensor.uints().empty() || !tensor.bools().empty();
}

absl::Status NoOperandIsAwaited() {
  return Invalid(
      "elements of an operand came, but none lacks any; in the first message, "
      "give its tensor only a shape and a dtype");
}

}  // namespace

absl::Status OperandUpload::Expect(google::protobuf::Message& request) {
  for (auto& [path, tensor, holder] : GivenOperandsIn(request)) {
    // What is wrong with a tensor is told when it is opened.
    const DTypeInfo* type = FindDType(tensor->dtype());
    if (HoldsElements(*tensor) || type == nullptr) continue;
    const Shape shape(tensor->shape().begin(), tensor->shape().end());
    const absl::StatusOr<int64_t> bytes = ByteSize(shape, type->size);
    TW_RETURN_IF_ERROR(InContext(path, bytes.status()));
    if (*bytes == 0) continue;
    awaited_.push_back(
        {std::move(path), tensor, *type, *bytes, Upload(shape, *type)});
  }
  return absl::OkStatus();
}

absl::Status OperandUpload::CheckComplete() const {
  if (is_complete()) return absl::OkStatus();
  const Awaited& next = awaited_.front();
  return InContext(next.path, next.upload.CheckComplete());
}

int64_t OperandUpload::BytesToAllocate() const {
  return is_complete() || awaited_.front().buffer ? 0 : awaited_.front().bytes;
}

absl::Status OperandUpload::Add(const v1::Tensor& piece) {
  if (is_complete()) return NoOperandIsAwaited();
  Awaited& next = awaited_.front();
  const int64_t offset = next.upload.received() * next.type.size;
  std::string storage;
  const auto raw = next.upload.Admit(piece, storage);
  TW_RETURN_IF_ERROR(InContext(next.path, raw.status()));
  if (next.buffer == nullptr) {
    next.buffer = std::make_unique_for_overwrite<std::byte[]>(next.bytes);
    held_bytes_ += next.bytes;
  }
  std::ranges::copy(*raw, next.buffer.get() + offset);
  if (offset + std::ssize(*raw) < next.bytes) return absl::OkStatus();
  elements_[next.tensor] = absl::MakeSpan(next.buffer.get(), next.bytes);
  buffers_.push_back(std::move(next.buffer));
  awaited_.pop_front();
  return absl::OkStatus();
}

absl::Status OperandUpload::Borrow(absl::Span<const std::byte> elements) {
  if (is_complete()) return NoOperandIsAwaited();
  const Awaited& next = awaited_.front();
  if (next.buffer != nullptr || std::ssize(elements) != next.bytes) {
    return Invalid(next.path, " must be lent whole, as ", next.bytes,
                   " bytes, not ", elements.size());
  }
  TW_RETURN_IF_ERROR(
      InContext(next.path, CheckRawElements(elements, next.type)));
  elements_[next.tensor] = elements;
  awaited_.pop_front();
  return absl::OkStatus();
}

}  // namespace tensorwell::server
