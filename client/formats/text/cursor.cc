#include "client/formats/text/cursor.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "client/formats/text/pattern.h"

namespace tensorwell {

void TextCursor::Skip() {
  const char skipped = chunk_[next_++];
  if (skipped == '\r' || skipped == '\n') ++line_;
  if (skipped == '\r' && !AtEnd() && chunk_[next_] == '\n') ++next_;
}

bool TextCursor::ReadLine(std::string& line) {
  line.clear();
  if (AtEnd()) return false;
  for (; !AtEnd() && Peek() != '\n'; ++next_) line += chunk_[next_];
  if (!AtEnd()) Skip();
  return status_.ok();
}

bool TextCursor::Refill() {
  if (!status_.ok() || offset_ == source_.size()) return false;
  chunk_.resize(std::min(kStreamChunkBytes, source_.size() - offset_));
  status_ = source_.Read(offset_, AsWritableBytes(chunk_));
  if (status_.ok() && absl::StrContains(chunk_, '\0')) {
    status_ = Invalid(
        "not text: it holds zero bytes, as UTF-16 and binary files do; save it "
        "as UTF-8, or name its format");
  }
  next_ = offset_ == 0 && absl::StartsWith(chunk_, kByteOrderMark)
              ? kByteOrderMark.size()
              : 0;
  offset_ += std::ssize(chunk_);
  if (!status_.ok()) next_ = chunk_.size();
  return next_ < chunk_.size();
}

bool StartsComment(absl::string_view text) {
  // In any language, an error is #N/A or the like, or capitals that end in ! or
  // ?. A cell that was too narrow for its number is saved as ####.
  static const Pattern kSpreadsheetError(
      R"((?-i)#(N/?[A-Z]|[^a-z\s,;|#]+[!?])([\s,;|].*)?|#{3,}[,;]+[^,;\s].*)");
  if (absl::StartsWith(text, "#")) return !kSpreadsheetError.Matches(text);
  return absl::StartsWith(text, "%") || absl::StartsWith(text, "//") ||
         absl::StartsWith(text, "```");
}

}  // namespace tensorwell
