#include "client/formats/gguf_cursor.h"

#include <algorithm>

namespace tensorwell {

int64_t GgufCursor::end() const {
  return std::min(source_->size(), kMaxGgufHeaderBytes);
}

absl::Status GgufCursor::PastEnd(absl::string_view what) const {
  if (source_->size() > kMaxGgufHeaderBytes) {
    return Invalid(what, " would take the header past its limit of ",
                   kMaxGgufHeaderBytes, " bytes");
  }
  return Invalid("cut short: the header needs ", what, " after byte ",
                 position_, ", but there are only ", source_->size(), " bytes");
}

absl::StatusOr<absl::string_view> GgufCursor::Take(int64_t bytes) {
  constexpr int64_t kReadAheadBytes = int64_t{64} << 10;
  if (bytes > end() - position_) return PastEnd(absl::StrCat(bytes, " bytes"));
  if (const int64_t held = std::ssize(read_); position_ + bytes > held) {
    read_.resize(std::min(position_ + bytes + kReadAheadBytes, end()));
    TW_RETURN_IF_ERROR(
        source_->Read(held, AsWritableBytes(read_).subspan(held)));
  }
  position_ += bytes;
  return Since(position_ - bytes);
}

absl::StatusOr<int64_t> GgufCursor::TakeCount(absl::string_view things,
                                              int64_t least_bytes) {
  TW_ASSIGN_OR_RETURN(const auto count, TakeNumber<uint64_t>());
  if (std::cmp_greater(count, (end() - position_) / least_bytes)) {
    return PastEnd(absl::StrCat(count, " ", things));
  }
  return static_cast<int64_t>(count);
}

absl::StatusOr<absl::string_view> GgufCursor::TakeString() {
  TW_ASSIGN_OR_RETURN(const int64_t bytes, TakeCount("bytes of a string", 1));
  return Take(bytes);
}

void AppendGgufString(absl::string_view text, std::string& out) {
  AppendGgufNumber(uint64_t{text.size()}, out);
  out.append(text.data(), text.size());
}

}  // namespace tensorwell
