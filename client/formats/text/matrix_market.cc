#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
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

// Its words are in lower case.
struct Banner {
  int64_t line = 1;
  std::string format;
  std::string field;
  std::string symmetry;
};

absl::StatusOr<Banner> ReadBanner(ByteSource& source) {
  static const Pattern kBanner(
      R"([%#\s]*matrixmarket\s+matrix\s+(array|coordinate)\s+(\S+)\s+(\S+)\s*)");
  static const Pattern kField(
      "real|double|(unsigned-)?integer|complex|pattern");
  static const Pattern kSymmetry("general|(skew-)?symmetric|hermitian");
  TextCursor cursor(source);
  Banner banner;
  std::string text;
  for (; cursor.ReadLine(text) && !IsMatrixMarketBanner(text); ++banner.line) {
    const absl::string_view words = absl::StripAsciiWhitespace(text);
    if (!words.empty() && !StartsComment(words)) break;
  }
  TW_RETURN_IF_ERROR(cursor.status());
  if (!kBanner.Matches(absl::AsciiStrToLower(text), &banner.format,
                       &banner.field, &banner.symmetry)) {
    return InvalidAt(banner.line, "expected a banner such as \"",
                     kMatrixMarketBanner, " matrix array real general\"");
  }
  if (!kField.Matches(banner.field) ||
      (banner.field == "pattern" && banner.format == "array")) {
    return InvalidAt(banner.line, "the field ", Quote(banner.field),
                     " is not supported; use real, integer, complex or, with "
                     "coordinates, pattern");
  }
  if (!kSymmetry.Matches(banner.symmetry)) {
    return InvalidAt(
        banner.line, "the symmetry ", Quote(banner.symmetry),
        " is unknown; use general, symmetric, skew-symmetric or hermitian");
  }
  return banner;
}

std::string Negated(absl::string_view number) {
  if (absl::ConsumePrefix(&number, "-")) return absl::StrCat(number);
  return absl::StrCat("-", absl::StripPrefix(number, "+"));
}

class MatrixMarketReader {
 public:
  // Of a complex matrix, it reads one part: 0 is the real one.
  MatrixMarketReader(ByteSource& source, const Banner& banner, DType dtype,
                     int part)
      : lines_(source), banner_(banner), part_(part), numbers_(dtype) {
    if (banner.field == "real" || banner.field == "double")
      numbers_.AllowRounding();
  }

  absl::StatusOr<TensorReader> Read() && {
    TW_ASSIGN_OR_RETURN(const int64_t count, ReadSizes());
    TW_RETURN_IF_ERROR(lines_.Next());
    std::vector<absl::string_view> fields;
    if (is_sparse_) fields = {"a row", "a column"};
    if (banner_.field != "pattern") fields.emplace_back("a value");
    if (banner_.field == "complex") fields.emplace_back("its imaginary part");
    TW_RETURN_IF_ERROR(
        lines_.ForEach(count, fields, [&](int64_t) { return ReadEntry(); }));
    if (is_sparse_ || !is_general_)
      return std::move(entries_).Finish(rows_, columns_);
    TW_ASSIGN_OR_RETURN(const TensorReader stored,
                        std::move(numbers_).Finish({rows_, columns_}));
    return FromColumnMajor(stored);
  }

 private:
  // Returns the number of entries that follow.
  absl::StatusOr<int64_t> ReadSizes() {
    TW_RETURN_IF_ERROR(lines_.Next());
    // A banner that lacks its % is no comment.
    if (lines_.line() == banner_.line) TW_RETURN_IF_ERROR(lines_.Next());
    const auto& words = lines_.words();
    int64_t count = 0;
    if (words.size() != (is_sparse_ ? 3 : 2) ||
        !absl::SimpleAtoi(words[0], &rows_) ||
        !absl::SimpleAtoi(words[1], &columns_) ||
        (is_sparse_ && (!absl::SimpleAtoi(words[2], &count) || count < 0))) {
      return InvalidAt(lines_.line(), "expected the numbers of rows",
                       is_sparse_ ? ", columns and entries" : " and columns");
    }
    if (const auto size = ByteSize({rows_, columns_}, sizeof(double));
        !size.ok()) {
      return InvalidAt(lines_.line(), size.status().message());
    }
    if (!is_general_ && rows_ != columns_)
      return InvalidAt(lines_.line(), "a symmetric matrix must be square");
    if (is_sparse_) return count;
    return is_general_ ? rows_ * columns_
                       : rows_ * (is_skew_ ? rows_ - 1 : rows_ + 1) / 2;
  }

  // An array is given column by column; of a symmetric one, the lower triangle.
  absl::Status ReadEntry() {
    const size_t word = (is_sparse_ ? 2 : 0) + part_;
    const absl::string_view value =
        word < lines_.words().size() ? lines_.words()[word] : "1";
    if (is_integer_ && !IsInteger(value)) {
      return InvalidAt(lines_.line(), Quote(value),
                       " is not an integer, though the banner says so");
    }
    if (is_sparse_) {
      TW_ASSIGN_OR_RETURN(const int64_t row, lines_.Index(0, rows_));
      TW_ASSIGN_OR_RETURN(const int64_t column, lines_.Index(1, columns_));
      return AddEntry(row, column, value);
    }
    if (is_general_) return numbers_.Add(value, lines_.line());
    TW_RETURN_IF_ERROR(AddEntry(next_row_, next_column_, value));
    if (++next_row_ == rows_) next_row_ = ++next_column_ + (is_skew_ ? 1 : 0);
    return absl::OkStatus();
  }

  absl::Status AddEntry(int64_t row, int64_t column, absl::string_view text) {
    if (is_skew_ && row == column && !IsZero(text)) {
      return InvalidAt(lines_.line(),
                       "the diagonal of a skew-symmetric matrix is 0, not ",
                       Quote(text));
    }
    TW_RETURN_IF_ERROR(entries_.Add(row, column, text, lines_.line()));
    if (is_general_ || row == column) return absl::OkStatus();
    const bool negated =
        is_skew_ || (part_ == 1 && banner_.symmetry == "hermitian");
    return entries_.AddMirrorImage(negated ? Negated(text) : std::string(text));
  }

  EntryLines lines_;
  const Banner& banner_;
  const int part_;
  const bool is_sparse_ = banner_.format == "coordinate";
  const bool is_integer_ = banner_.field.ends_with("integer");
  const bool is_general_ = banner_.symmetry == "general";
  const bool is_skew_ = banner_.symmetry == "skew-symmetric";

  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t next_row_ = is_skew_ ? 1 : 0;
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
  TW_ASSIGN_OR_RETURN(const Banner banner, ReadBanner(source));
  if (banner.field != "complex")
    return MatrixMarketReader(source, banner, dtype, 0).Read();
  const DTypeInfo& type =
      InfoOf(dtype == v1::DTYPE_UNSPECIFIED ? v1::COMPLEX128 : dtype);
  if (type.is_real())
    return Invalid("a complex matrix cannot be read as ", type.name);
  TW_ASSIGN_OR_RETURN(const TensorReader real,
                      MatrixMarketReader(source, banner, type.part, 0).Read());
  TW_ASSIGN_OR_RETURN(const TensorReader imaginary,
                      MatrixMarketReader(source, banner, type.part, 1).Read());
  return JoinParts(real, imaginary, type.dtype);
}

}  // namespace tensorwell
