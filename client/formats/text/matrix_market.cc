#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/element_order.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/dialects.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"
#include "client/formats/text/sparse_entries.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

std::string Negated(absl::string_view number) {
  if (absl::ConsumePrefix(&number, "-")) return absl::StrCat(number);
  return absl::StrCat("-", absl::StripPrefix(number, "+"));
}

class MatrixMarketReader {
 public:
  // Of a complex matrix, it reads one part: 0 is the real one.
  MatrixMarketReader(ByteSource& source, DType dtype, int part)
      : cursor_(source), part_(part), numbers_(dtype) {}

  // False too if the banner is wrong.
  bool HasComplexBanner() && { return ReadBanner().ok() && field_ == kComplex; }

  absl::StatusOr<TensorReader> Read() && {
    const absl::Status status = ReadLines();
    TW_RETURN_IF_ERROR(cursor_.status());
    TW_RETURN_IF_ERROR(status);
    if (sparse_ || symmetry_ != kGeneral) {
      return std::move(entries_).Finish(rows_, columns_);
    }
    TW_ASSIGN_OR_RETURN(const TensorReader stored,
                        std::move(numbers_).Finish({rows_, columns_}));
    return FromColumnMajor(stored);
  }

 private:
  enum Symmetry { kGeneral, kSymmetric, kSkew, kHermitian };
  enum Field { kReal, kInteger, kPattern, kComplex };

  size_t numbers_per_entry() const {
    return field_ == kPattern ? 0 : field_ == kComplex ? 2 : 1;
  }

  absl::Status ReadLines() {
    TW_RETURN_IF_ERROR(ReadBanner());
    TW_ASSIGN_OR_RETURN(const int64_t count, ReadSizes());
    for (int64_t i = 0; i < count; ++i) {
      if (!NextDataLine()) {
        return InvalidAt(line_, "cut short: ", i, " of ", count, " entries");
      }
      TW_RETURN_IF_ERROR(sparse_ ? ReadSparseEntry() : ReadDenseEntry());
    }
    if (!NextDataLine()) return absl::OkStatus();
    return InvalidAt(line_, "more entries than the ", count, " of the header");
  }

  // Splits the next line that is not blank into lower-case words.
  bool NextLine() {
    words_.clear();
    for (int64_t line = cursor_.line();
         words_.empty() && cursor_.ReadLine(text_); line = cursor_.line()) {
      line_ = line;
      absl::AsciiStrToLower(&text_);
      words_ = absl::StrSplit(text_, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    }
    return !words_.empty();
  }

  bool NextDataLine() {
    while (NextLine() && words_[0].front() == '%') {
    }
    return !words_.empty();
  }

  absl::Status ReadBanner() {
    while (NextLine() && !IsMatrixMarketBanner(text_) &&
           StartsComment(words_[0])) {
    }
    // As in "% MatrixMarket".
    if (words_.size() == 6 && words_[1] == "matrixmarket") {
      words_.erase(words_.begin());
    }
    if (words_.size() != 5 || !IsMatrixMarketBanner(text_) ||
        words_[1] != "matrix" ||
        (words_[2] != "array" && words_[2] != "coordinate")) {
      return InvalidAt(line_, "expected a banner such as \"",
                       kMatrixMarketBanner, " matrix array real general\"");
    }
    sparse_ = words_[2] == "coordinate";
    if (words_[3] == "integer" || words_[3] == "unsigned-integer") {
      field_ = kInteger;
    } else if (words_[3] == "pattern" && sparse_) {
      field_ = kPattern;
    } else if (words_[3] == "complex") {
      field_ = kComplex;
    } else if (words_[3] != "real" && words_[3] != "double") {
      return InvalidAt(line_, "the field ", Quote(words_[3]),
                       " is not supported; use real, integer, complex or, with "
                       "coordinates, pattern");
    }
    if (field_ == kReal) numbers_.AllowRounding();
    if (words_[4] == "symmetric") {
      symmetry_ = kSymmetric;
    } else if (words_[4] == "hermitian") {
      symmetry_ = kHermitian;
    } else if (words_[4] == "skew-symmetric") {
      symmetry_ = kSkew;
    } else if (words_[4] != "general") {
      return InvalidAt(
          line_, "the symmetry ", Quote(words_[4]),
          " is unknown; use general, symmetric, skew-symmetric or hermitian");
    }
    return absl::OkStatus();
  }

  // Returns the number of entries that follow.
  absl::StatusOr<int64_t> ReadSizes() {
    int64_t count = 0;
    if (!NextDataLine() || words_.size() != (sparse_ ? 3 : 2) ||
        !absl::SimpleAtoi(words_[0], &rows_) ||
        !absl::SimpleAtoi(words_[1], &columns_) ||
        (sparse_ && (!absl::SimpleAtoi(words_[2], &count) || count < 0))) {
      return InvalidAt(line_, "expected the numbers of rows",
                       sparse_ ? ", columns and entries" : " and columns");
    }
    if (const auto size = ByteSize({rows_, columns_}, sizeof(double));
        !size.ok()) {
      return InvalidAt(line_, size.status().message());
    }
    if (symmetry_ != kGeneral && rows_ != columns_) {
      return InvalidAt(line_, "a symmetric matrix must be square");
    }
    next_row_ = symmetry_ == kSkew ? 1 : 0;
    if (sparse_) return count;
    if (symmetry_ == kGeneral) return rows_ * columns_;
    return rows_ * (symmetry_ == kSkew ? rows_ - 1 : rows_ + 1) / 2;
  }

  // Column by column; of a symmetric matrix, the lower triangle alone.
  absl::Status ReadDenseEntry() {
    if (words_.size() != numbers_per_entry()) {
      return InvalidAt(line_, field_ == kComplex
                                  ? "expected a real and an imaginary part"
                                  : "expected one value");
    }
    const absl::string_view value = words_[part_];
    if (symmetry_ == kGeneral) {
      TW_RETURN_IF_ERROR(CheckField(value));
      return numbers_.Add(value, line_);
    }
    TW_RETURN_IF_ERROR(AddEntry(next_row_, next_column_, value));
    if (++next_row_ == rows_) {
      next_row_ = ++next_column_ + (symmetry_ == kSkew ? 1 : 0);
    }
    return absl::OkStatus();
  }

  absl::Status ReadSparseEntry() {
    int64_t row = 0;
    int64_t column = 0;
    if (words_.size() != 2 + numbers_per_entry() ||
        !absl::SimpleAtoi(words_[0], &row) ||
        !absl::SimpleAtoi(words_[1], &column)) {
      return InvalidAt(line_, field_ == kPattern ? "expected a row and a column"
                              : field_ == kComplex
                                  ? "expected a row, a column and two parts"
                                  : "expected a row, a column and a value");
    }
    if (row < 1 || row > rows_ || column < 1 || column > columns_) {
      return InvalidAt(line_, "(", row, ", ", column, ") lies outside the ",
                       rows_, " x ", columns_, " matrix; indices start at 1");
    }
    return AddEntry(row - 1, column - 1,
                    field_ == kPattern ? "1" : words_[2 + part_]);
  }

  absl::Status CheckField(absl::string_view text) const {
    if (field_ != kInteger || IsInteger(text)) return absl::OkStatus();
    return InvalidAt(line_, Quote(text),
                     " is not an integer, though the banner says so");
  }

  absl::Status AddEntry(int64_t row, int64_t column, absl::string_view text) {
    TW_RETURN_IF_ERROR(CheckField(text));
    if (symmetry_ == kSkew && row == column && !IsZero(text)) {
      return InvalidAt(line_,
                       "the diagonal of a skew-symmetric matrix is 0, not ",
                       Quote(text));
    }
    TW_RETURN_IF_ERROR(entries_.Add(row, column, text, line_));
    if (symmetry_ == kGeneral || row == column) return absl::OkStatus();
    const bool negated =
        symmetry_ == kSkew || (symmetry_ == kHermitian && part_ == 1);
    return entries_.AddMirrorImage(negated ? Negated(text) : std::string(text));
  }

  TextCursor cursor_;
  int part_;
  std::string text_;
  std::vector<absl::string_view> words_;  // Of `text_`.
  int64_t line_ = 1;

  bool sparse_ = false;
  Field field_ = kReal;
  Symmetry symmetry_ = kGeneral;
  int64_t rows_ = 0;
  int64_t columns_ = 0;

  int64_t next_row_ = 0;
  int64_t next_column_ = 0;
  NumberCollector numbers_;
  SparseEntries entries_{numbers_};
};

}  // namespace

bool IsMatrixMarketBanner(absl::string_view line) {
  static const Pattern kBanner(
      R"(\s*(%%MatrixMarket|[%#\s]*MatrixMarket\s+\w+\s+(array|coordinate)).*)");
  return kBanner.Matches(line);
}

absl::StatusOr<TensorReader> ReadMatrixMarket(ByteSource& source, DType dtype) {
  if (!MatrixMarketReader(source, dtype, 0).HasComplexBanner()) {
    return MatrixMarketReader(source, dtype, 0).Read();
  }
  const DTypeInfo& type =
      InfoOf(dtype == v1::DTYPE_UNSPECIFIED ? v1::COMPLEX128 : dtype);
  if (type.is_real())
    return Invalid("a complex matrix cannot be read as ", type.name);
  TW_ASSIGN_OR_RETURN(const TensorReader real,
                      MatrixMarketReader(source, type.part, 0).Read());
  TW_ASSIGN_OR_RETURN(const TensorReader imaginary,
                      MatrixMarketReader(source, type.part, 1).Read());
  return JoinParts(real, imaginary, type.dtype);
}

}  // namespace tensorwell
