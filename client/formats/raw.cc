#include "client/formats/raw.h"

#include "core/base/status.h"

namespace tensorwell {

std::optional<int64_t> DeclaredRawSize(ByteSource& /*start*/,
                                       const ReadHints& hints) {
  if (!hints.shape) return std::nullopt;
  const absl::StatusOr<int64_t> size =
      ByteSizeOf({"", hints.dtype, *hints.shape});
  return size.ok() ? std::optional(*size) : std::nullopt;
}

absl::StatusOr<TensorReader> ReadRaw(const SharedSource& source,
                                     const ReadHints& hints) {
  if (hints.dtype == v1::DTYPE_UNSPECIFIED) {
    return Invalid(
        "raw data does not say its dtype and shape; give them, or "
        "use a format such as .npy");
  }
  const Shape flat = {source->size() / InfoOf(hints.dtype).size};
  return TensorReader::Create({"", hints.dtype, hints.shape.value_or(flat)},
                              source);
}

absl::Status WriteRaw(const TensorInfo& info, ElementProducer produce,
                      ByteSink& out) {
  TW_ASSIGN_OR_RETURN(const int64_t byte_size, ByteSizeOf(info));
  return ProduceExactly(byte_size, produce, out);
}

}  // namespace tensorwell
