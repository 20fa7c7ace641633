#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_CURSOR_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_CURSOR_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/io/bytes.h"
#include "core/base/status.h"

namespace tensorwell {

inline constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Walks through text in bounded memory. It skips a byte order mark, and gives
// every kind of line end as '\n'.
class TextCursor {
 public:
  explicit TextCursor(ByteSource& source) : source_(source) {}

  // True after a failure too, so a reader must end by checking status().
  bool AtEnd() { return next_ == chunk_.size() && !Refill(); }

  // These two need !AtEnd().
  char Peek() const { return chunk_[next_] == '\r' ? '\n' : chunk_[next_]; }
  void Skip();

  // The text that follows, as far as it is in memory: at the start, the first
  // kStreamChunkBytes.
  absl::string_view Ahead() {
    return AtEnd() ? "" : absl::string_view(chunk_).substr(next_);
  }

  // Takes the rest of the line, without its end. False at the end of the text.
  bool ReadLine(std::string& line);

  // Of the next character, counted from 1.
  int64_t line() const { return line_; }

  const absl::Status& status() const { return status_; }

 private:
  bool Refill();

  ByteSource& source_;
  int64_t offset_ = 0;  // Of the next chunk.
  std::string chunk_;
  size_t next_ = 0;
  int64_t line_ = 1;
  absl::Status status_;
};

// Whether `text` starts with the mark of a comment (#, %, //) or of a Markdown
// code block. A spreadsheet's error, such as #N/A or #DIV/0!, is no comment.
bool StartsComment(absl::string_view text);

template <typename... Parts>
absl::Status InvalidAt(int64_t line, const Parts&... parts) {
  return Invalid("line ", line, ": ", parts...);
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_CURSOR_H_
