// What Octave's `save -text` writes: comments such as "# type: sparse matrix"
// and "# rows: 3" say what the numbers below them are.
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/formats/element_order.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/dialects.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/sparse_entries.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

class OctaveReader {
 public:
  OctaveReader(ByteSource& source, DType dtype)
      : source_(source), dtype_(dtype), cursor_(source), numbers_(dtype) {}

  absl::StatusOr<TensorReader> Read() && {
    absl::StatusOr<TensorReader> matrix = ReadVariable();
    TW_RETURN_IF_ERROR(cursor_.status());
    return matrix;
  }

 private:
  absl::StatusOr<TensorReader> ReadVariable() {
    static const Pattern kSupported(
        R"((?:global )?(?:float |u?int\d+ )?(sparse |diagonal |permutation |))"
        R"((?:bool|(?:bool )?matrix|scalar))");
    const absl::Status header = NextLine();
    std::string kind;
    if (!kSupported.Matches(type_, &kind)) {
      return InvalidAt(type_line_, "Octave's type ", Quote(type_),
                       " is not read; save one real matrix");
    }
    TW_RETURN_IF_ERROR(header);
    if (kind == "sparse ") return ReadSparse();
    if (kind == "diagonal ") return ReadDiagonal();
    if (kind == "permutation ") return ReadPermutation();
    return keys_.contains("ndims") ? ReadColumns() : ReadDense();
  }

  // Splits the next line that is no comment into words: none at the end.
  absl::Status NextLine() {
    static const Pattern kKey(
        R"(\s*[#%]\s*(type|rows|columns|nnz|ndims|size|orient):\s*(.*?)\s*)");
    for (words_.clear(); words_.empty() && !cursor_.AtEnd();) {
      line_ = cursor_.line();
      cursor_.ReadLine(text_);
      if (!StartsComment(absl::StripAsciiWhitespace(text_))) {
        words_ =
            absl::StrSplit(text_, absl::ByAnyChar(" \t"), absl::SkipEmpty());
      } else if (std::string key, value; !kKey.Matches(text_, &key, &value)) {
        continue;
      } else if (!IsOctaveType(text_)) {
        keys_[key] = value;
      } else if (type_.empty()) {
        type_ = value;
        type_line_ = line_;
      } else {
        return InvalidAt(line_, "a second variable follows that of line ",
                         type_line_, "; save one matrix to a file");
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> Count(const std::string& key) {
    int64_t count = 0;
    if (absl::SimpleAtoi(keys_[key], &count) && count >= 0) return count;
    return InvalidAt(type_line_, "Octave's ", type_, " lacks its \"# ", key,
                     ":\" line");
  }

  absl::Status SetShape(const absl::StatusOr<int64_t>& rows,
                        const absl::StatusOr<int64_t>& columns) {
    TW_ASSIGN_OR_RETURN(rows_, rows);
    TW_ASSIGN_OR_RETURN(columns_, columns);
    return InContext(absl::StrCat("line ", type_line_),
                     ByteSize({rows_, columns_}, sizeof(double)).status());
  }

  // Word `word` of the line, as an index from 0 to below `extent`.
  absl::StatusOr<int64_t> Index(size_t word, int64_t extent) const {
    int64_t index = 0;
    if (absl::SimpleAtoi(words_[word], &index) && index > 0 &&
        index <= extent) {
      return index - 1;
    }
    return InvalidAt(line_, Quote(words_[word]), " is not an index from 1 to ",
                     extent);
  }

  // Calls `read` with the index of each of the `count` lines that are left.
  absl::Status ForEachLine(int64_t count, size_t words,
                           absl::FunctionRef<absl::Status(int64_t)> read) {
    for (int64_t i = 0; i < count; ++i) {
      if (words_.size() != words) {
        return InvalidAt(line_, "expected ", count, " lines of ", words,
                         " for Octave's ", type_, ", but found ", i);
      }
      TW_RETURN_IF_ERROR(read(i));
      TW_RETURN_IF_ERROR(NextLine());
    }
    if (words_.empty()) return absl::OkStatus();
    return InvalidAt(line_, "more lines than the ", count, " of the header");
  }

  absl::StatusOr<TensorReader> ReadDense() {
    while (!words_.empty()) TW_RETURN_IF_ERROR(NextLine());
    TW_ASSIGN_OR_RETURN(TensorReader matrix, ReadRows(source_, dtype_));
    if (!keys_.contains("rows")) return matrix;
    TW_RETURN_IF_ERROR(SetShape(Count("rows"), Count("columns")));
    if (matrix.info().shape == Shape{rows_, columns_}) return matrix;
    return InvalidAt(type_line_, "the header gives ", rows_, " x ", columns_,
                     ", but the numbers have shape ",
                     FormatShape(matrix.info().shape));
  }

  // The extents on one line, and then the elements column by column.
  absl::StatusOr<TensorReader> ReadColumns() {
    if (words_.size() != 2 || !absl::SimpleAtoi(words_[0], &rows_) ||
        !absl::SimpleAtoi(words_[1], &columns_)) {
      return InvalidAt(line_,
                       "expected the two extents of a matrix; save an "
                       "array of more axes one page at a time");
    }
    TW_RETURN_IF_ERROR(SetShape(rows_, columns_));
    TW_RETURN_IF_ERROR(NextLine());
    TW_RETURN_IF_ERROR(ForEachLine(rows_ * columns_, 1, [&](int64_t) {
      return numbers_.Add(words_[0], line_);
    }));
    TW_ASSIGN_OR_RETURN(const TensorReader stored,
                        std::move(numbers_).Finish({rows_, columns_}));
    return FromColumnMajor(stored);
  }

  absl::StatusOr<TensorReader> ReadSparse() {
    TW_RETURN_IF_ERROR(SetShape(Count("rows"), Count("columns")));
    TW_ASSIGN_OR_RETURN(const int64_t count, Count("nnz"));
    TW_RETURN_IF_ERROR(ForEachLine(count, 3, [&](int64_t) -> absl::Status {
      TW_ASSIGN_OR_RETURN(const int64_t row, Index(0, rows_));
      TW_ASSIGN_OR_RETURN(const int64_t column, Index(1, columns_));
      return entries_.Add(row, column, words_[2], line_);
    }));
    return std::move(entries_).Finish(rows_, columns_);
  }

  absl::StatusOr<TensorReader> ReadDiagonal() {
    TW_RETURN_IF_ERROR(SetShape(Count("rows"), Count("columns")));
    TW_RETURN_IF_ERROR(ForEachLine(
        std::min(rows_, columns_), 1,
        [&](int64_t i) { return entries_.Add(i, i, words_[0], line_); }));
    return std::move(entries_).Finish(rows_, columns_);
  }

  // Where the 1 is in each column, or with "# orient: r" in each row.
  absl::StatusOr<TensorReader> ReadPermutation() {
    TW_RETURN_IF_ERROR(SetShape(Count("size"), Count("size")));
    const bool by_rows = keys_["orient"] == "r";
    TW_RETURN_IF_ERROR(ForEachLine(rows_, 1, [&](int64_t i) -> absl::Status {
      TW_ASSIGN_OR_RETURN(const int64_t one, Index(0, rows_));
      return entries_.Add(by_rows ? i : one, by_rows ? one : i, "1", line_);
    }));
    return std::move(entries_).Finish(rows_, columns_);
  }

  ByteSource& source_;
  DType dtype_;

  TextCursor cursor_;
  std::string text_;
  std::vector<absl::string_view> words_;  // Of `text_`.
  int64_t line_ = 1;

  std::string type_;
  int64_t type_line_ = 1;
  std::map<std::string, std::string> keys_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;

  NumberCollector numbers_;
  SparseEntries entries_{numbers_};
};

}  // namespace

bool IsOctaveType(absl::string_view line) {
  // Octave's own words, since other programs have comments of this form too.
  static const Pattern kType(
      R"(\s*[#%]\s*type:(\s+(global|float|complex|u?int\d+|bool|scalar|matrix)"
      R"(|sparse|diagonal|permutation|\w*range|\w*string|null_matrix|lazy_index)"
      R"(|cell|struct|class|object|inline|function|handle))+\s*)");
  return kType.Matches(line);
}

absl::StatusOr<TensorReader> ReadOctave(ByteSource& source, DType dtype) {
  return OctaveReader(source, dtype).Read();
}

}  // namespace tensorwell
