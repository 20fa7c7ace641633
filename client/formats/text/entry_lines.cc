#include "client/formats/text/entry_lines.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"

namespace tensorwell {

absl::Status EntryLines::Next() {
  for (words_.clear(); words_.empty() && !cursor_.AtEnd();) {
    line_ = cursor_.line();
    cursor_.ReadLine(text_);
    if (!StartsComment(absl::StripAsciiWhitespace(text_))) {
      words_ = absl::StrSplit(text_, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    } else if (read_comment_) {
      TW_RETURN_IF_ERROR(read_comment_(text_));
    }
  }
  return cursor_.status();
}

absl::StatusOr<int64_t> EntryLines::Index(size_t word, int64_t extent) const {
  int64_t index = 0;
  if (absl::SimpleAtoi(words_[word], &index) && index > 0 && index <= extent)
    return index - 1;
  return InvalidAt(line_, Quote(words_[word]),
                   " is no index; here they start at 1 and end at ", extent);
}

absl::Status EntryLines::ForEach(
    int64_t count, const std::vector<absl::string_view>& fields,
    absl::FunctionRef<absl::Status(int64_t)> read) {
  for (int64_t i = 0; i < count; ++i) {
    if (words_.empty())
      return InvalidAt(line_, "cut short: ", i, " of ", count, " entries");
    if (words_.size() != fields.size())
      return InvalidAt(line_, "expected ", absl::StrJoin(fields, ", then "));
    TW_RETURN_IF_ERROR(read(i));
    TW_RETURN_IF_ERROR(Next());
  }
  if (words_.empty()) return absl::OkStatus();
  return InvalidAt(line_, "more entries than the ", count, " of the header");
}

}  // namespace tensorwell
