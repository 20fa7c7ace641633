#include "client/formats/tensor.h"

#include <utility>

#include "client/io/callbacks.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {

absl::StatusOr<int64_t> ByteSizeOf(const TensorInfo& info) {
  const DTypeInfo* type = FindDType(info.dtype);
  if (type == nullptr) return Invalid("the tensor has no supported dtype");
  return ByteSize(info.shape, type->size);
}

absl::Status CheckByteSize(const TensorInfo& info, int64_t stored_bytes) {
  TW_ASSIGN_OR_RETURN(const int64_t size, ByteSizeOf(info));
  return CheckStoredSize(info, size, stored_bytes);
}

absl::Status CheckStoredSize(const TensorInfo& info, int64_t size,
                             int64_t stored_bytes) {
  if (size == stored_bytes) return absl::OkStatus();
  return Invalid(size > stored_bytes ? "cut short: " : "too long: ",
                 InfoOf(info.dtype).name, " of shape ", FormatShape(info.shape),
                 " takes ", size, " bytes, but there are ", stored_bytes);
}

absl::Status InTensor(absl::string_view name, const absl::Status& status) {
  if (status.ok()) return status;
  return InContext(absl::StrCat("tensor ", Quote(name)), status);
}

TensorReader::TensorReader(TensorInfo info, SharedSource elements)
    : info_(std::move(info)), elements_(std::move(elements)) {}

absl::StatusOr<TensorReader> TensorReader::Create(TensorInfo info,
                                                  SharedSource elements) {
  TW_RETURN_IF_ERROR(CheckByteSize(info, elements->size()));
  return TensorReader(std::move(info), std::move(elements));
}

absl::Status ProduceExactly(int64_t byte_size, ElementProducer produce,
                            ByteSink& out) {
  int64_t missing = byte_size;
  CallbackSink counting([&](absl::Span<const std::byte> bytes) {
    if (std::ssize(bytes) > missing)
      return absl::InternalError("more elements came than the tensor holds");
    missing -= std::ssize(bytes);
    return out.Write(bytes);
  });
  TW_RETURN_IF_ERROR(produce(counting));
  if (missing == 0) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("the tensor's elements ended ", missing, " bytes early"));
}

}  // namespace tensorwell
