#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/readers.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

constexpr int64_t kUnknownExtent = -1;

class ListReader {
 public:
  ListReader(ByteSource& source, DType dtype)
      : cursor_(source), numbers_(dtype) {}

  absl::StatusOr<TensorReader> Read() && {
    absl::Status status = ReadItem(0);
    if (status.ok() && SkipSpace()) {
      status = InvalidAt(cursor_.line(), "text follows the end of the tensor");
    }
    TW_RETURN_IF_ERROR(cursor_.status());
    TW_RETURN_IF_ERROR(status);
    return std::move(numbers_).Finish(std::move(shape_));
  }

 private:
  // Returns whether any text is left.
  bool SkipSpace() {
    while (!cursor_.AtEnd() && absl::ascii_isspace(cursor_.Peek())) {
      cursor_.Skip();
    }
    return !cursor_.AtEnd();
  }

  bool Consume(char wanted) {
    const bool found = SkipSpace() && cursor_.Peek() == wanted;
    if (found) cursor_.Skip();
    return found;
  }

  absl::Status ReadItem(size_t depth) {
    if (!SkipSpace()) {
      return InvalidAt(cursor_.line(), depth == 0
                                           ? "there are no numbers"
                                           : "the text ends inside a list");
    }
    const int64_t line = cursor_.line();
    const bool is_list = Consume('[');
    if (!is_list) TW_RETURN_IF_ERROR(ReadNumber());
    // The first item decides how deep numbers lie.
    if (is_list && depth == shape_.size() && numbers_.size() == 0) {
      if (depth == kMaxRank) {
        return InvalidAt(line, "lists nest more than ", kMaxRank, " deep");
      }
      shape_.push_back(kUnknownExtent);
    }
    if (is_list != (depth < shape_.size())) {
      return InvalidAt(line,
                       "ragged: numbers and lists are mixed at one depth");
    }
    return is_list ? ReadList(depth, line) : absl::OkStatus();
  }

  absl::Status ReadList(size_t depth, int64_t line) {
    int64_t count = 0;
    while (!Consume(']')) {
      if (count > 0 && !cursor_.AtEnd()) {
        const bool comma = Consume(',');
        if (comma && Consume(']')) break;
        if (commas_.value_or(comma) != comma) {
          return InvalidAt(cursor_.line(),
                           "some items have a comma between them, others none");
        }
        commas_ = comma;
      }
      TW_RETURN_IF_ERROR(ReadItem(depth + 1));
      ++count;
    }
    if (shape_[depth] == kUnknownExtent) shape_[depth] = count;
    if (shape_[depth] == count) return absl::OkStatus();
    return InvalidAt(line, "ragged: a list of ", count, " follows lists of ",
                     shape_[depth]);
  }

  absl::Status ReadNumber() {
    if (cursor_.Peek() == '{') {
      return InvalidAt(cursor_.line(),
                       "expected nested lists such as [[1, 2], [3, 4]], not an "
                       "object");
    }
    std::string word;
    for (; !cursor_.AtEnd() && !absl::StrContains("[], \t\n", cursor_.Peek());
         cursor_.Skip()) {
      word += cursor_.Peek();
    }
    if (word == "...") {
      return InvalidAt(
          cursor_.line(),
          "elements were left out (\"...\") when this was printed; "
          "save the tensor in a format such as .npy");
    }
    // JSON has NaN, infinities and very large integers only as strings.
    if (word.size() > 2 && word.front() == '"' && word.back() == '"') {
      word = word.substr(1, word.size() - 2);
    }
    return numbers_.Add(word, cursor_.line());
  }

  TextCursor cursor_;
  NumberCollector numbers_;
  Shape shape_;
  std::optional<bool> commas_;
};

}  // namespace

absl::StatusOr<TensorReader> ReadNestedLists(ByteSource& source, DType dtype) {
  return ListReader(source, dtype).Read();
}

}  // namespace tensorwell
