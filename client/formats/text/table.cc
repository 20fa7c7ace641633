#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/formats/text/captions.h"
#include "client/formats/text/cells.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/readers.h"
#include "client/formats/text/table_layout.h"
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
    for (const ColumnBlock& block : blocks) {
      const int64_t width = block.width();
      TW_ASSIGN_OR_RETURN(
          const std::string run,
          stored.elements().ReadString(
              ((block.first - 1) * rows + row * width) * size, width * size));
      TW_RETURN_IF_ERROR(joined->Write(AsBytes(run)));
    }
  }
  return TensorReader::Create(stored.info(), std::move(joined));
}

bool IsTrueOrFalse(absl::string_view text) {
  return absl::EqualsIgnoreCase(text, "true") ||
         absl::EqualsIgnoreCase(text, "false");
}

class RowReader {
 public:
  RowReader(const TableLayout& layout, DType dtype)
      : layout_(layout), mark_(layout.separator), numbers_(dtype) {}

  // Takes every line of the text, in order.
  absl::Status Add(const TableLine& line) {
    has_text_ = has_text_ || !line.is_empty();
    if (has_text_ && line.text.empty() &&
        (IsMatrixMarketBanner(line.comment) || IsOctaveType(line.comment))) {
      return InvalidAt(line.number, Quote(line.comment),
                       " starts another file; delete what is above it");
    }
    const bool is_heading = line.number <= layout_.last_heading;
    TW_ASSIGN_OR_RETURN(const Caption caption, ParseCaption(line));
    if (caption.block && (is_heading || !blocks_.empty()))
      return StartBlock(*caption.block, line.number);
    if (is_heading && !caption.exponent.empty()) exponent_ = caption.exponent;
    if (is_heading || (rows_ == 0 && line.is_rule())) return absl::OkStatus();
    if (!line.is_empty())
      return AddRow(Cells(line.text, layout_.separator), line.number);

    if (const Cells cells(line.comment, layout_.separator);
        layout_.has_labels && cells.size() == layout_.named_columns + 1 &&
        cells.are_numbers(1)) {
      return InvalidAt(line.number, Quote(cells[0].text),
                       " may start a comment or label a row; delete the line, "
                       "or put the label in quotes");
    }
    // As pandas saves a row of NaN. Spaces alone are a blank line.
    const bool has_empty_cells =
        line.comment.empty() && Cells(line.text, layout_.separator).written >
                                    (absl::StrContains(line.text, '"') ? 0 : 1);
    if (has_empty_cells && !empty_row_) empty_row_ = line.number;
    return absl::OkStatus();
  }

  absl::StatusOr<TensorReader> Finish() && {
    TW_RETURN_IF_ERROR(mark_.CheckCertain());
    if (blocks_.empty())
      return std::move(numbers_).Finish({rows_, std::ssize(columns_)});
    TW_RETURN_IF_ERROR(EndBlock());
    TW_ASSIGN_OR_RETURN(
        const TensorReader stored,
        std::move(numbers_).Finish({block_rows_, blocks_.back().last}));
    return JoinBlocks(stored, blocks_);
  }

 private:
  absl::Status StartBlock(ColumnBlock block, int64_t line) {
    const int64_t expected = blocks_.empty() ? 1 : blocks_.back().last + 1;
    if (!blocks_.empty()) TW_RETURN_IF_ERROR(EndBlock());
    if (block.first != expected)
      return InvalidAt(line, "expected column ", expected, " next, not ",
                       block.first);
    blocks_.push_back(block);
    block_line_ = line;
    rows_ = 0;
    return absl::OkStatus();
  }

  absl::Status EndBlock() {
    const int64_t width = blocks_.back().width();
    if (blocks_.size() == 1) block_rows_ = std::max<int64_t>(rows_, 1);
    if (rows_ == block_rows_ && std::ssize(columns_) == width)
      return absl::OkStatus();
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
    if (rows_ == 0) first_line_ = line;
    if (layout_.has_labels && !layout_.has_total_column && !cells.empty() &&
        cells[0].is_total()) {
      return InvalidAt(
          line, Quote(cells[0].text),
          " may sum the other rows; delete the line, or rename it");
    }
    std::vector<size_t> columns;
    for (size_t i = layout_.has_labels ? 1 : 0; i < cells.size(); ++i) {
      if (cells[i].is_empty()) continue;
      columns.push_back(i);
      TW_RETURN_IF_ERROR(AddCell(cells[i], line));
    }
    if (rows_++ == 0) {
      columns_ = std::move(columns);
      if (!FirstRowHasGap()) return absl::OkStatus();
      return InvalidAt(line, "it has an empty cell; fill in the missing value");
    }
    if (columns == columns_) return absl::OkStatus();
    if (columns.size() == columns_.size()) {
      return InvalidAt(line, "its empty cells are not those of line ",
                       first_line_, "; fill in the missing values");
    }
    return InvalidAt(line, "ragged: a row of ", columns.size(), ", but line ",
                     first_line_, " is a row of ", columns_.size());
  }

  bool FirstRowHasGap() const {
    if (columns_.empty()) return true;
    if (blocks_.empty() && columns_.size() < layout_.named_columns) return true;
    // Tabs may be repeated to line columns up.
    return layout_.separator != '\t' &&
           columns_.back() - columns_.front() >= columns_.size();
  }

  absl::Status AddCell(const Cell& cell, int64_t line) {
    absl::string_view text = cell.text;
    std::string respelled;
    if (absl::StrContains(text, ',') || !exponent_.empty()) {
      respelled = cell.WithDecimalPoint();
      // Scaling the text rounds once. Inf and NaN need none.
      if (absl::ascii_isdigit(text.back()) || text.back() == '.')
        respelled += exponent_;
      if (cell.is_number()) text = respelled;
    }
    TW_RETURN_IF_ERROR(numbers_.Add(text, line));
    if (numbers_.size() == 1)
      starts_with_bool_ = !layout_.has_labels && IsTrueOrFalse(text);
    if (starts_with_bool_ && !IsTrueOrFalse(text)) {
      return InvalidAt(
          first_line_,
          "it starts with true or false, which may be a name or a label, "
          "since ",
          Quote(text), " on line ", line,
          " is a number; delete the names and labels, or write 1 and 0");
    }
    return mark_.Note(cell.text, line);
  }

  const TableLayout& layout_;
  DecimalMark mark_;
  NumberCollector numbers_;
  bool has_text_ = false;  // Other than comments, so far.
  bool starts_with_bool_ = false;
  std::string exponent_;  // For every number.

  // Of the table, or of its current block of columns.
  int64_t rows_ = 0;
  int64_t first_line_ = 0;
  std::vector<size_t> columns_;  // Those that are not empty.

  std::vector<ColumnBlock> blocks_;
  int64_t block_line_ = 0;
  int64_t block_rows_ = 0;

  std::optional<int64_t> empty_row_;  // Its line, until a row follows it.
};

}  // namespace

absl::StatusOr<TensorReader> ReadTable(ByteSource& source, DType dtype) {
  TW_ASSIGN_OR_RETURN(const TableLayout layout, FindTableLayout(source));
  RowReader rows(layout, dtype);
  TextCursor cursor(source);
  for (TableLine line; line.Read(cursor);) {
    TW_RETURN_IF_ERROR(rows.Add(line));
  }
  TW_RETURN_IF_ERROR(cursor.status());
  return std::move(rows).Finish();
}

}  // namespace tensorwell
