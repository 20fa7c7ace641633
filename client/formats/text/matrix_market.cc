#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/element_order.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/readers.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

struct Entry {
  int64_t index;  // Row-major, in the matrix.
  int64_t value;  // Which of the numbers that were collected.
  int64_t line;
};

// Zeros, except at the entries.
class SparseSource final : public ByteSource {
 public:
  // `entries` are sorted by index.
  SparseSource(int64_t byte_size, int element_size, std::vector<Entry> entries,
               std::string values)
      : byte_size_(byte_size),
        element_size_(element_size),
        entries_(std::move(entries)),
        values_(std::move(values)) {}

  int64_t size() const override { return byte_size_; }

 private:
  absl::Status ReadChecked(int64_t offset, absl::Span<std::byte> out) override {
    std::fill(out.begin(), out.end(), std::byte{0});
    const int64_t end = offset + std::ssize(out);
    auto entry = std::partition_point(
        entries_.begin(), entries_.end(),
        [&](const Entry& e) { return e.index < offset / element_size_; });
    for (; entry != entries_.end() && entry->index * element_size_ < end;
         ++entry) {
      const int64_t start = entry->index * element_size_;
      const int64_t from = std::max(start, offset);
      std::memcpy(
          out.data() + (from - offset),
          values_.data() + entry->value * element_size_ + (from - start),
          std::min(start + element_size_, end) - from);
    }
    return absl::OkStatus();
  }

  int64_t byte_size_;
  int64_t element_size_;
  std::vector<Entry> entries_;
  std::string values_;
};

std::string Negated(absl::string_view number) {
  if (absl::ConsumePrefix(&number, "-")) return absl::StrCat(number);
  return absl::StrCat("-", absl::StripPrefix(number, "+"));
}

class MatrixMarketReader {
 public:
  MatrixMarketReader(ByteSource& source, DType dtype)
      : cursor_(source), numbers_(dtype) {}

  absl::StatusOr<TensorReader> Read() && {
    const absl::Status status = ReadLines();
    TW_RETURN_IF_ERROR(cursor_.status());
    TW_RETURN_IF_ERROR(status);
    if (sparse_ || symmetry_ != kGeneral) return Scatter();
    TW_ASSIGN_OR_RETURN(const TensorReader stored,
                        std::move(numbers_).Finish({rows_, columns_}));
    return FromColumnMajor(stored);
  }

 private:
  enum Symmetry { kGeneral, kSymmetric, kSkew };
  enum Field { kReal, kInteger, kPattern };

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
    if (!NextLine() || words_.size() != 5 ||
        !absl::EqualsIgnoreCase(words_[0], kMatrixMarketBanner) ||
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
    } else if (words_[3] != "real" && words_[3] != "double") {
      return InvalidAt(line_, "the field ", Quote(words_[3]),
                       " is not supported; use real, integer or, with "
                       "coordinates, pattern");
    }
    if (words_[4] == "symmetric" || words_[4] == "hermitian") {
      symmetry_ = kSymmetric;
    } else if (words_[4] == "skew-symmetric") {
      symmetry_ = kSkew;
    } else if (words_[4] != "general") {
      return InvalidAt(line_, "the symmetry ", Quote(words_[4]),
                       " is unknown; use general, symmetric or skew-symmetric");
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
    if (words_.size() != 1) return InvalidAt(line_, "expected one value");
    if (symmetry_ == kGeneral) return AddValue(words_[0]);
    TW_RETURN_IF_ERROR(AddEntry(next_row_, next_column_, words_[0]));
    if (++next_row_ == rows_) {
      next_row_ = ++next_column_ + (symmetry_ == kSkew ? 1 : 0);
    }
    return absl::OkStatus();
  }

  absl::Status ReadSparseEntry() {
    int64_t row = 0;
    int64_t column = 0;
    if (words_.size() != (field_ == kPattern ? 2 : 3) ||
        !absl::SimpleAtoi(words_[0], &row) ||
        !absl::SimpleAtoi(words_[1], &column)) {
      return InvalidAt(line_, field_ == kPattern
                                  ? "expected a row and a column"
                                  : "expected a row, a column and a value");
    }
    if (row < 1 || row > rows_ || column < 1 || column > columns_) {
      return InvalidAt(line_, "(", row, ", ", column, ") lies outside the ",
                       rows_, " x ", columns_, " matrix; indices start at 1");
    }
    if (symmetry_ == kSkew && row == column) {
      return InvalidAt(line_,
                       "a skew-symmetric matrix lists no diagonal entry");
    }
    return AddEntry(row - 1, column - 1, field_ == kPattern ? "1" : words_[2]);
  }

  absl::Status AddValue(absl::string_view text) {
    if (field_ == kInteger && !IsInteger(text)) {
      return InvalidAt(line_, Quote(text),
                       " is not an integer, though the banner says so");
    }
    return numbers_.Add(text, line_);
  }

  absl::Status AddEntry(int64_t row, int64_t column, absl::string_view text) {
    TW_RETURN_IF_ERROR(AddValue(text));
    entries_.push_back({row * columns_ + column, numbers_.size() - 1, line_});
    if (symmetry_ == kGeneral || row == column) return absl::OkStatus();
    if (symmetry_ == kSkew) TW_RETURN_IF_ERROR(AddValue(Negated(text)));
    entries_.push_back({column * columns_ + row, numbers_.size() - 1, line_});
    return absl::OkStatus();
  }

  absl::StatusOr<TensorReader> Scatter() {
    std::sort(entries_.begin(), entries_.end(),
              [](const auto& a, const auto& b) {
                return std::tie(a.index, a.line) < std::tie(b.index, b.line);
              });
    const auto repeat = std::adjacent_find(
        entries_.begin(), entries_.end(),
        [](const auto& a, const auto& b) { return a.index == b.index; });
    if (repeat != entries_.end()) {
      return InvalidAt(repeat[1].line, "line ", repeat->line,
                       " already gave this element; keep one of the two");
    }
    // The zeros that are left out are numbers too, and have a say in the dtype.
    TW_RETURN_IF_ERROR(numbers_.Add("0", line_));
    const int64_t count = numbers_.size();
    TW_ASSIGN_OR_RETURN(const TensorReader values,
                        std::move(numbers_).Finish({count}));
    const int size = values.type().size;
    TW_ASSIGN_OR_RETURN(std::string bytes,
                        values.elements().ReadStart(count * size));
    return TensorReader::Create(
        {"", values.info().dtype, {rows_, columns_}},
        std::make_shared<SparseSource>(rows_ * columns_ * size, size,
                                       std::move(entries_), std::move(bytes)));
  }

  TextCursor cursor_;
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
  std::vector<Entry> entries_;
};

}  // namespace

absl::StatusOr<TensorReader> ReadMatrixMarket(ByteSource& source, DType dtype) {
  return MatrixMarketReader(source, dtype).Read();
}

}  // namespace tensorwell
