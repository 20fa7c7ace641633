// What Octave's `save -text` writes: comments such as "# type: sparse matrix"
// and "# rows: 3" say what the numbers below them are.
#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "client/formats/element_order.h"
#include "client/formats/text/entry_lines.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"
#include "client/formats/text/sparse_entries.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

class OctaveReader {
 public:
  OctaveReader(ByteSource& source, DType dtype)
      : source_(source),
        dtype_(dtype),
        lines_(source,
               [this](const std::string& text) { return ReadKey(text); }),
        numbers_(dtype) {}

  absl::StatusOr<TensorReader> Read() && {
    static const Pattern kSupported(
        R"((?:global )?(?:float |u?int\d+ )?(sparse |diagonal |permutation |))"
        R"((?:bool|(?:bool )?matrix|scalar))");
    const absl::Status header = lines_.Next();
    std::string kind;
    if (!kSupported.Matches(type_, &kind)) {
      return InvalidAt(type_line_, "Octave's type ", Quote(type_),
                       " is not read; save one real matrix");
    }
    TW_RETURN_IF_ERROR(header);
    if (kind.empty())
      return keys_.contains("ndims") ? ReadColumns() : ReadDense();
    const bool is_permutation = kind == "permutation ";
    TW_RETURN_IF_ERROR(is_permutation
                           ? SetShape(keys_["size"], keys_["size"])
                           : SetShape(keys_["rows"], keys_["columns"]));
    TW_RETURN_IF_ERROR(is_permutation      ? ReadPermutation()
                       : kind == "sparse " ? ReadSparse()
                                           : ReadDiagonal());
    return std::move(entries_).Finish(rows_, columns_);
  }

 private:
  absl::Status ReadKey(const std::string& comment) {
    static const Pattern kKey(
        R"(\s*[#%]\s*(type|rows|columns|nnz|ndims|size|orient):\s*(.*?)\s*)");
    std::string key, value;
    if (!kKey.Matches(comment, &key, &value)) return absl::OkStatus();
    if (!IsOctaveType(comment)) {
      keys_[key] = value;
    } else if (type_.empty()) {
      type_ = value;
      type_line_ = lines_.line();
    } else {
      return InvalidAt(lines_.line(), "a second variable follows that of line ",
                       type_line_, "; save one matrix to a file");
    }
    return absl::OkStatus();
  }

  absl::Status SetShape(absl::string_view rows, absl::string_view columns) {
    if (!absl::SimpleAtoi(rows, &rows_) ||
        !absl::SimpleAtoi(columns, &columns_)) {
      return InvalidAt(type_line_, "Octave's ", type_, " lacks its size");
    }
    return InContext(absl::StrCat("line ", type_line_),
                     ByteSize({rows_, columns_}, sizeof(double)).status());
  }

  absl::StatusOr<TensorReader> ReadDense() {
    while (!lines_.words().empty()) TW_RETURN_IF_ERROR(lines_.Next());
    TW_ASSIGN_OR_RETURN(TensorReader matrix, ReadTable(source_, dtype_));
    if (!keys_.contains("rows")) return matrix;
    TW_RETURN_IF_ERROR(SetShape(keys_["rows"], keys_["columns"]));
    if (matrix.info().shape == Shape{rows_, columns_}) return matrix;
    return InvalidAt(type_line_, "the header gives ", rows_, " x ", columns_,
                     ", but the numbers have shape ",
                     FormatShape(matrix.info().shape));
  }

  // The extents on one line, and then the elements column by column.
  absl::StatusOr<TensorReader> ReadColumns() {
    if (lines_.words().size() != 2) {
      return InvalidAt(lines_.line(),
                       "expected the two extents of a matrix; save an array of "
                       "more axes one page at a time");
    }
    TW_RETURN_IF_ERROR(SetShape(lines_.words()[0], lines_.words()[1]));
    TW_RETURN_IF_ERROR(lines_.Next());
    TW_RETURN_IF_ERROR(
        lines_.ForEach(rows_ * columns_, {"a value"}, [&](int64_t) {
          return numbers_.Add(lines_.words()[0], lines_.line());
        }));
    TW_ASSIGN_OR_RETURN(const TensorReader stored,
                        std::move(numbers_).Finish({rows_, columns_}));
    return FromColumnMajor(stored);
  }

  absl::Status ReadSparse() {
    int64_t count = 0;
    if (!absl::SimpleAtoi(keys_["nnz"], &count) || count < 0)
      return InvalidAt(type_line_, "Octave's ", type_, " lacks its nnz");
    return lines_.ForEach(
        count, {"a row", "a column", "a value"}, [&](int64_t) -> absl::Status {
          TW_ASSIGN_OR_RETURN(const int64_t row, lines_.Index(0, rows_));
          TW_ASSIGN_OR_RETURN(const int64_t column, lines_.Index(1, columns_));
          return entries_.Add(row, column, lines_.words()[2], lines_.line());
        });
  }

  absl::Status ReadDiagonal() {
    return lines_.ForEach(
        std::min(rows_, columns_), {"a value"}, [&](int64_t i) {
          return entries_.Add(i, i, lines_.words()[0], lines_.line());
        });
  }

  // Where the 1 is in each column, or with "# orient: r" in each row.
  absl::Status ReadPermutation() {
    const bool by_rows = keys_["orient"] == "r";
    return lines_.ForEach(rows_, {"an index"}, [&](int64_t i) -> absl::Status {
      TW_ASSIGN_OR_RETURN(const int64_t one, lines_.Index(0, rows_));
      return entries_.Add(by_rows ? i : one, by_rows ? one : i, "1",
                          lines_.line());
    });
  }

  ByteSource& source_;
  DType dtype_;
  EntryLines lines_;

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
