// Text in which a header says how many lines follow, and each is an entry of a
// matrix: Matrix Market and Octave's files.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_ENTRY_LINES_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_ENTRY_LINES_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/formats/text/cursor.h"

namespace tensorwell {

class EntryLines {
 public:
  using CommentReader = std::function<absl::Status(const std::string&)>;

  explicit EntryLines(ByteSource& source, CommentReader read_comment = nullptr)
      : cursor_(source), read_comment_(std::move(read_comment)) {}

  // Moves to the next line that is neither blank nor a comment. At the end of
  // the text there are no words.
  absl::Status Next();

  const std::vector<absl::string_view>& words() const { return words_; }
  int64_t line() const { return line_; }

  // A word that counts from 1 to `extent`, as an index from 0.
  absl::StatusOr<int64_t> Index(size_t word, int64_t extent) const;

  // Calls `read` on each line from this one on, with its index. There must be
  // `count`, each with a word for each of `fields`: {"a row", "a value"}.
  absl::Status ForEach(int64_t count,
                       const std::vector<absl::string_view>& fields,
                       absl::FunctionRef<absl::Status(int64_t)> read);

 private:
  TextCursor cursor_;
  CommentReader read_comment_;
  std::string text_;
  std::vector<absl::string_view> words_;  // Of `text_`.
  int64_t line_ = 1;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_ENTRY_LINES_H_
