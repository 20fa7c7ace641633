#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_CURSOR_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_CURSOR_H_

#include <memory>
#include <string>

#include "client/io/bytes.h"
#include "core/base/status.h"

namespace tensorwell {

// Walks through text in bounded memory. It skips a byte order mark, and gives
// every kind of line end as '\n'. A copy walks on its own from the same place.
class TextCursor {
 public:
  explicit TextCursor(ByteSource& source) : source_(source) {}

  // The text that follows: all of it, or at least 64 KiB.
  absl::string_view Ahead();

  // Moves past that much of Ahead().
  void Skip(size_t count);

  // Takes the text up to the first of the characters `ends`, or to its end.
  void ReadUntil(absl::string_view ends, std::string& text);

  // Takes the rest of the line, without its end. False at the end of the text.
  bool ReadLine(std::string& line);

  // Of the next character. Lines count from 1, and columns from 0.
  int64_t line() const { return line_; }
  int64_t column() const { return column_; }

  // A failure to read ends the text early. It shows here, also if a copy met
  // it.
  const absl::Status& status() const { return *status_; }

 private:
  absl::Status Refill();

  ByteSource& source_;
  int64_t offset_ = 0;  // Of what follows `buffer_` in the source.
  std::string buffer_;
  size_t next_ = 0;
  int64_t line_ = 1;
  int64_t column_ = 0;
  std::shared_ptr<absl::Status> status_ = std::make_shared<absl::Status>();
};

absl::Status InvalidAt(int64_t line, const auto&... parts) {
  return Invalid("line ", line, ": ", parts...);
}

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_CURSOR_H_
