#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"
#include "client/formats/text/table_layout.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

// Checks that a table has one decimal mark, and leaves no doubt that it is one.
class DecimalMark {
 public:
  explicit DecimalMark(char separator) : usual_(separator == ';' ? ',' : '.') {}

  absl::Status Note(absl::string_view number, int64_t line) {
    // "1,234" and "-12.500", but not "0,125" or "1,25".
    static const Pattern kMayBeThousands(R"(\D*[1-9]\d?\d?[.,]\d{3})");
    const size_t at = std::min(number.find('.'), number.find(','));
    if (at == number.npos) return absl::OkStatus();
    if (mark_ == 0)
      std::tie(mark_, first_, line_) =
          std::tuple(number[at], Quote(number), line);
    is_certain_ =
        is_certain_ || mark_ == usual_ || !kMayBeThousands.Matches(number);
    if (number[at] == mark_) return absl::OkStatus();
    return InvalidAt(
        line, Quote(number), " and ", first_, " on line ", line_,
        " have different decimal marks; use one, and no thousands separator");
  }

  absl::Status CheckCertain() const {
    if (mark_ == 0 || is_certain_) return absl::OkStatus();
    return InvalidAt(line_, first_,
                     " is ambiguous: its mark may be a decimal one or separate "
                     "thousands; add a 0 at its end, or remove the marks");
  }

 private:
  char usual_;
  char mark_ = 0;
  bool is_certain_ = false;
  std::string first_;  // The first number with a mark, quoted.
  int64_t line_ = 0;   // Of that number.
};

// Puts blocks of columns side by side. `stored` holds one after another.
absl::StatusOr<TensorReader> JoinBlocks(const TensorReader& stored,
                                        absl::Span<const ColumnBlock> blocks) {
  const int64_t rows = stored.info().shape[0];
  auto joined = std::make_shared<Scratch>();
  std::string run;
  for (int64_t row = 0; row < rows; ++row) {
    for (const auto [first, last] : blocks) {
      const int64_t width = last - first + 1;
      run.resize(width * stored.type().size);
      TW_RETURN_IF_ERROR(
          stored.Read((first - 1) * rows + row * width, AsWritableBytes(run)));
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
  absl::Status Add(const Line& line) {
    const bool is_above = line.number < layout_.first_row;
    if ((is_above || line.is_empty()) &&
        IsDeclaration(line.text + line.comment))
      return InvalidAt(line.number, Quote(line.text + line.comment),
                       " starts another file; delete what is above it");
    if (is_above || !blocks_.empty()) {
      if (const auto block = ParseCaption(line))
        return StartBlock(*block, line.number);
    }
    if (line.is_empty())
      return line.number > layout_.last_heading ? NoteEmptyLine(line)
                                                : absl::OkStatus();
    return is_above ? absl::OkStatus()
                    : AddRow(Cells(line.text, layout_.separator), line.number);
  }

  absl::StatusOr<TensorReader> Finish() && {
    TW_RETURN_IF_ERROR(mark_.CheckCertain());
    if (blocks_.empty())
      return std::move(numbers_).Finish({rows_, width_.value});
    TW_RETURN_IF_ERROR(height_.Check("a column", rows_, width_.first_line));
    TW_ASSIGN_OR_RETURN(
        const TensorReader stored,
        std::move(numbers_).Finish({rows_, blocks_.back().last}));
    return JoinBlocks(stored, blocks_);
  }

 private:
  absl::Status StartBlock(ColumnBlock block, int64_t line) {
    const int64_t expected = blocks_.empty() ? 1 : blocks_.back().last + 1;
    if (block.first != expected)
      return InvalidAt(line, "expected column ", expected, " next, not ",
                       block.first);
    if (!blocks_.empty())
      TW_RETURN_IF_ERROR(height_.Check("a column", std::exchange(rows_, 0),
                                       width_.first_line));
    blocks_.push_back(block);
    width_ = {block.last - block.first + 1, line};
    return absl::OkStatus();
  }

  absl::Status NoteEmptyLine(const Line& line) {
    if (const Cells cells(line.comment, layout_.separator);
        layout_.has_labels && cells.size() == layout_.named_columns + 1 &&
        cells.are_numbers(1)) {
      return InvalidAt(line.number, Quote(cells[0].text),
                       " may start a comment or label a row; delete the line, "
                       "or put the label in quotes");
    }
    // As pandas saves a row of NaN. Spaces alone are a blank line.
    const bool has_cells = absl::StrContains(line.text, '"') ||
                           Cells(line.text, layout_.separator).written > 1;
    const bool is_margin =
        line.number < layout_.first_row && layout_.has_top_margin;
    if (has_cells && line.comment.empty() && !is_margin)
      gap_.Update(InvalidAt(line.number,
                            "its cells are empty; fill in the missing values, "
                            "or delete the line"));
    return absl::OkStatus();
  }

  absl::Status AddRow(const Cells& cells, int64_t line) {
    TW_RETURN_IF_ERROR(gap_);
    if (layout_.has_labels && !layout_.has_total_column && !cells.empty() &&
        cells[0].is_total())
      return InvalidAt(
          line, Quote(cells[0].text),
          " may sum the other rows; delete the line, or rename it");
    const int64_t before = numbers_.size();
    const size_t named_end =
        blocks_.empty() ? layout_.first_column + layout_.named_columns : 0;
    for (size_t i = layout_.has_labels ? 1 : 0;
         i < std::max(cells.size(), named_end); ++i) {
      const bool is_empty = i >= cells.size() || cells[i].text.empty();
      if (is_empty != (i < layout_.first_column))
        return InvalidAt(is_empty ? line : layout_.first_row,
                         "it has an empty cell; fill in the missing value, or "
                         "put one separator between cells");
      if (!is_empty) TW_RETURN_IF_ERROR(AddCell(cells[i], line));
    }
    ++rows_;
    return width_.Check("a row", numbers_.size() - before, line);
  }

  absl::Status AddCell(const Cell& cell, int64_t line) {
    absl::string_view text = cell.text;
    std::string respelled;
    if (absl::StrContains(text, ',') || !layout_.exponent.empty()) {
      respelled = cell.WithDecimalPoint();
      // Scaling the text rounds once. Inf and NaN need none.
      if (absl::ascii_isdigit(text.back()) || text.back() == '.')
        respelled += layout_.exponent;
      if (cell.is_number()) text = respelled;
    }
    const bool were_bools =
        numbers_.size() > 0 && numbers_.widest() == NumberKind::kBool;
    TW_RETURN_IF_ERROR(numbers_.Add(text, line));
    if (were_bools && numbers_.widest() != NumberKind::kBool &&
        !layout_.has_labels) {
      return InvalidAt(
          layout_.first_row,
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
  // For a row of empty cells, which is refused only if a row follows.
  absl::Status gap_;

  std::vector<ColumnBlock> blocks_;
  Extent height_;  // Of each block.
  // Of the table, or of its current block.
  int64_t rows_ = 0;
  Extent width_;
};

}  // namespace

absl::StatusOr<TensorReader> ReadTable(TextCursor& text, DType dtype) {
  TW_ASSIGN_OR_RETURN(const TableLayout layout, FindTableLayout(text));
  RowReader rows(layout, dtype);
  for (Line line; line.Read(text);) TW_RETURN_IF_ERROR(rows.Add(line));
  return std::move(rows).Finish();
}

}  // namespace tensorwell
