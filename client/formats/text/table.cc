#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/dialects.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/table_layout.h"
#include "client/formats/text/table_line.h"
#include "client/io/scratch.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// "1,234" and "-12.500", but not "0,125" or "1,25".
bool CouldGroupThousands(absl::string_view number, size_t mark) {
  const size_t first = number.find_first_of("0123456789");
  const absl::string_view group = number.substr(mark + 1);
  return first < mark && mark - first <= 3 && number[first] != '0' &&
         group.size() == 3 &&
         std::all_of(group.begin(), group.end(), absl::ascii_isdigit);
}

// Checks that a table has one decimal mark, and leaves no doubt that it is one.
class DecimalMark {
 public:
  explicit DecimalMark(char separator) : usual_(separator == ';' ? ',' : '.') {}

  absl::Status Note(absl::string_view number, int64_t line) {
    const size_t at = number.find_first_of(".,");
    if (at == number.npos) return absl::OkStatus();
    if (mark_ == 0) {
      mark_ = number[at];
      first_.assign(number.data(), number.size());
      first_line_ = line;
    }
    if (number[at] != mark_) {
      return InvalidAt(line, Quote(number), " and ", Quote(first_), " on line ",
                       first_line_,
                       " have different decimal marks; use one, and no "
                       "thousands separator");
    }
    certain_ = certain_ || mark_ == usual_ || !CouldGroupThousands(number, at);
    return absl::OkStatus();
  }

  absl::Status CheckCertain() const {
    if (mark_ == 0 || certain_) return absl::OkStatus();
    return InvalidAt(first_line_, Quote(first_),
                     " is ambiguous: its mark may be a decimal one or separate "
                     "thousands; add a 0 at its end, or remove the marks");
  }

 private:
  char usual_;
  char mark_ = 0;
  bool certain_ = false;
  std::string first_;
  int64_t first_line_ = 0;
};

// Puts blocks of columns side by side. `stored` holds one after another.
absl::StatusOr<TensorReader> JoinBlocks(const TensorReader& stored,
                                        absl::Span<const ColumnBlock> blocks) {
  const int64_t rows = stored.info().shape[0];
  const int size = stored.type().size;
  auto joined = std::make_shared<Scratch>();
  for (int64_t row = 0; row < rows; ++row) {
    for (const auto& [first, last] : blocks) {
      const int64_t width = last - first + 1;
      TW_ASSIGN_OR_RETURN(
          const std::string run,
          stored.elements().ReadString(
              ((first - 1) * rows + row * width) * size, width * size));
      TW_RETURN_IF_ERROR(joined->Write(AsBytes(run)));
    }
  }
  return TensorReader::Create(stored.info(), std::move(joined));
}

class RowReader {
 public:
  RowReader(const TableLayout& layout, DType dtype)
      : layout_(layout), mark_(layout.separator), numbers_(dtype) {}

  // Takes every line of the text, in order.
  absl::Status Add(const TableLine& line) {
    has_text_ = has_text_ || !line.is_empty();
    if (has_text_ && line.comment == 0 &&
        (IsMatrixMarketBanner(line.text) || IsOctaveType(line.text))) {
      return InvalidAt(line.number, Quote(line.text),
                       " starts another file; delete what is above it");
    }
    const bool is_heading = line.number <= layout_.last_heading;
    if (const auto block = ParseColumnBlock(line.without_comment());
        block && (is_heading || !blocks_.empty())) {
      return StartBlock(*block, line.number);
    }
    if (is_heading) {
      scale_ = ScaleExponent(line.without_comment()).value_or(scale_);
      return absl::OkStatus();
    }
    if (line.comment != line.text.npos && IsLabelledRow(line.text)) {
      const Cells cells(line.text, layout_.separator);
      if (!line.is_empty()) return AddRow(cells, line.number);
      return InvalidAt(line.number, Quote(cells[0].text),
                       " may start a comment or label a row; delete the line, "
                       "or put the label in quotes");
    }
    if (!line.is_empty()) {
      return AddRow(Cells(line.without_comment(), layout_.separator),
                    line.number);
    }
    if (!empty_row_ && IsRowOfEmptyCells(line)) empty_row_ = line.number;
    return absl::OkStatus();
  }

  absl::StatusOr<TensorReader> Finish() && {
    TW_RETURN_IF_ERROR(mark_.CheckCertain());
    if (layout_.first_cell == TableLayout::kNumberOrIndex && counts_rows_ &&
        rows_ > 1) {
      return InvalidAt(first_line_,
                       "the first column counts the rows, so it may be an "
                       "index; delete it if so, or else the header and quotes");
    }
    if (blocks_.empty()) {
      return std::move(numbers_).Finish({rows_, std::ssize(columns_)});
    }
    TW_RETURN_IF_ERROR(EndBlock());
    TW_ASSIGN_OR_RETURN(
        const TensorReader stored,
        std::move(numbers_).Finish({block_rows_, blocks_.back().last}));
    return JoinBlocks(stored, blocks_);
  }

 private:
  bool IsLabelledRow(absl::string_view text) const {
    if (layout_.labelled_width == 0) return false;
    const Cells cells(text, layout_.separator);
    return cells.size() == layout_.labelled_width && !cells[0].text.empty() &&
           std::ranges::all_of(cells.begin() + 1, cells.end(),
                               &Cell::is_number);
  }

  // As pandas saves a row of NaN. Spaces alone are a blank line.
  bool IsRowOfEmptyCells(const TableLine& line) const {
    return line.comment == line.text.npos &&
           (absl::StrContains(line.text, '"') ||
            (layout_.separator != ' ' &&
             absl::StrContains(line.text, layout_.separator)));
  }

  absl::Status StartBlock(ColumnBlock block, int64_t line) {
    const int64_t expected = blocks_.empty() ? 1 : blocks_.back().last + 1;
    if (!blocks_.empty()) TW_RETURN_IF_ERROR(EndBlock());
    if (block.first != expected) {
      return InvalidAt(line, "expected column ", expected, " next, not ",
                       block.first);
    }
    blocks_.push_back(block);
    block_line_ = line;
    rows_ = 0;
    return absl::OkStatus();
  }

  absl::Status EndBlock() {
    const int64_t width = blocks_.back().last - blocks_.back().first + 1;
    if (blocks_.size() == 1) block_rows_ = std::max<int64_t>(rows_, 1);
    if (rows_ == block_rows_ && std::ssize(columns_) == width) {
      return absl::OkStatus();
    }
    return InvalidAt(block_line_, "expected ", block_rows_, " rows of ", width,
                     " below it, not ", rows_, " of ", columns_.size());
  }

  absl::Status AddRow(const Cells& cells, int64_t line) {
    if (empty_row_ && (rows_ > 0 || !layout_.has_top_margin)) {
      return InvalidAt(*empty_row_,
                       "its cells are empty; fill in the missing values, or "
                       "delete the line");
    }
    empty_row_.reset();
    if (!cells.empty()) TW_RETURN_IF_ERROR(CheckFirstCell(cells[0], line));
    std::vector<size_t> columns;
    for (size_t column = layout_.labelled_width > 0 ? 1 : 0;
         column < cells.size(); ++column) {
      if (cells[column].text.empty()) continue;
      columns.push_back(column);
      TW_RETURN_IF_ERROR(AddCell(cells[column], line));
    }
    if (rows_++ > 0) return CheckLikeFirstRow(columns, line);
    columns_ = std::move(columns);
    first_line_ = line;
    // Tabs may be repeated to line columns up.
    const bool has_gap =
        columns_.empty() ||
        (layout_.separator != '\t' &&
         columns_.back() - columns_.front() >= columns_.size());
    if (has_gap ||
        (blocks_.size() < 2 && columns_.size() + 1 < layout_.labelled_width)) {
      return InvalidAt(line, "it has an empty cell; fill in the missing value");
    }
    return absl::OkStatus();
  }

  absl::Status CheckFirstCell(const Cell& cell, int64_t line) {
    if (layout_.first_cell == TableLayout::kNumberOrIndex) {
      if (rows_ == 0) first_index_ = cell.text == "0" ? 0 : 1;
      counts_rows_ =
          counts_rows_ && cell.text == absl::StrCat(first_index_ + rows_);
    }
    if (layout_.first_cell == TableLayout::kTextLabel && !cell.is_quoted &&
        cell.is_number()) {
      return InvalidAt(line, Quote(cell.text),
                       " stands where other rows have a label; put it in "
                       "quotes if it is one");
    }
    if (layout_.labelled_width > 0 && !layout_.has_total_column &&
        absl::EqualsIgnoreCase(cell.text, "total")) {
      return InvalidAt(
          line, Quote(cell.text),
          " may sum the other rows; delete the line, or rename it");
    }
    return absl::OkStatus();
  }

  absl::Status CheckLikeFirstRow(const std::vector<size_t>& columns,
                                 int64_t line) const {
    if (columns == columns_) return absl::OkStatus();
    if (columns.size() == columns_.size()) {
      return InvalidAt(line, "its empty cells are not those of line ",
                       first_line_, "; fill in the missing values");
    }
    return InvalidAt(line, "ragged: a row of ", columns.size(), ", but line ",
                     first_line_, " is a row of ", columns_.size());
  }

  absl::Status AddCell(const Cell& cell, int64_t line) {
    absl::string_view text = cell.text;
    std::string respelled;
    if (absl::StrContains(text, ',') || !scale_.empty()) {
      respelled = cell.WithDecimalPoint();
      // Scaling the text rounds once. Inf and NaN need none.
      if (absl::ascii_isdigit(text.back()) || text.back() == '.') {
        respelled += scale_;
      }
      if (cell.is_number()) text = respelled;
    }
    TW_RETURN_IF_ERROR(numbers_.Add(text, line));
    return mark_.Note(cell.text, line);
  }

  const TableLayout& layout_;
  DecimalMark mark_;
  NumberCollector numbers_;
  bool has_text_ = false;  // Other than comments, so far.
  std::string scale_;      // An exponent for every number.

  // Of the table, or of its current block of columns.
  int64_t rows_ = 0;
  int64_t first_line_ = 0;
  std::vector<size_t> columns_;  // Those that are not empty.

  std::vector<ColumnBlock> blocks_;
  int64_t block_line_ = 0;
  int64_t block_rows_ = 0;

  std::optional<int64_t> empty_row_;  // Its line, until a row follows it.
  bool counts_rows_ = true;           // Whether the first column does.
  int64_t first_index_ = 0;
};

}  // namespace

absl::StatusOr<TensorReader> ReadRows(ByteSource& source, DType dtype) {
  TW_ASSIGN_OR_RETURN(const TableLayout layout, FindTableLayout(source));
  RowReader rows(layout, dtype);
  TextCursor cursor(source);
  for (TableLine line; ReadTableLine(cursor, line);) {
    TW_RETURN_IF_ERROR(rows.Add(line));
  }
  TW_RETURN_IF_ERROR(cursor.status());
  return std::move(rows).Finish();
}

}  // namespace tensorwell
