#include "client/formats/text/cursor.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"

namespace tensorwell {

absl::string_view TextCursor::Ahead() {
  constexpr size_t kLookahead = 64 << 10;
  if (buffer_.size() - next_ < kLookahead && offset_ < source_.size() &&
      status_->ok())
    *status_ = Refill();
  return {buffer_.data() + next_, buffer_.size() - next_};
}

void TextCursor::Skip(size_t count) {
  absl::string_view text(buffer_.data() + next_, count);
  next_ += count;
  for (size_t end = 0; (end = text.find('\n')) != text.npos; ++line_) {
    text.remove_prefix(end + 1);
    column_ = 0;
  }
  column_ += std::ssize(text);
}

void TextCursor::ReadUntil(absl::string_view ends, std::string& text) {
  for (text.clear();;) {
    const absl::string_view ahead = Ahead();
    const size_t count = std::min(ahead.find_first_of(ends), ahead.size());
    text.append(ahead.data(), count);
    Skip(count);
    if (count < ahead.size() || ahead.empty()) return;
  }
}

bool TextCursor::ReadLine(std::string& line) {
  if (Ahead().empty()) return false;
  ReadUntil("\n", line);
  Skip(Ahead().empty() ? 0 : 1);
  return true;
}

absl::Status TextCursor::Refill() {
  constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string chunk(std::min(kStreamChunkBytes, source_.size() - offset_), ' ');
  TW_RETURN_IF_ERROR(source_.Read(offset_, AsWritableBytes(chunk)));
  if (absl::StrContains(chunk, '\0')) {
    return Invalid(
        "not text: it holds zero bytes, as UTF-16 and binary files do; save it "
        "as UTF-8, or name its format");
  }
  // A CR waits for the next chunk, which may start with its LF.
  if (chunk.size() > 1 && chunk.back() == '\r') chunk.pop_back();
  buffer_.erase(0, next_);
  next_ = offset_ == 0 && absl::StartsWith(chunk, kByteOrderMark)
              ? kByteOrderMark.size()
              : 0;
  offset_ += std::ssize(chunk);
  buffer_ += absl::StrReplaceAll(chunk, {{"\r\n", "\n"}, {"\r", "\n"}});
  return absl::OkStatus();
}

}  // namespace tensorwell
