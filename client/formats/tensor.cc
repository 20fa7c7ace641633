#include "client/formats/tensor.h"

#include <utility>

#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

class CountingSink final : public ByteSink {
 public:
  CountingSink(int64_t limit, ByteSink& out) : missing_(limit), out_(out) {}

  absl::Status Write(absl::Span<const std::byte> bytes) override {
    if (std::ssize(bytes) > missing_) {
      return absl::InternalError("more elements came than the tensor holds");
    }
    missing_ -= std::ssize(bytes);
    return out_.Write(bytes);
  }

  int64_t missing() const { return missing_; }

 private:
  int64_t missing_;
  ByteSink& out_;
};

}  // namespace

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
  CountingSink counting(byte_size, out);
  TW_RETURN_IF_ERROR(produce(counting));
  if (counting.missing() == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("the tensor's elements ended ",
                                          counting.missing(), " bytes early"));
}

}  // namespace tensorwell
