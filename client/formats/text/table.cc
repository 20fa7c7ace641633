#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/readers.h"
#include "client/formats/text/table_layout.h"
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

class RowReader {
 public:
  RowReader(const TableLayout& layout, DType dtype)
      : layout_(layout), mark_(layout.separator), numbers_(dtype) {}

  absl::Status Add(const TableLine& line) {
    std::vector<absl::string_view> cells =
        SplitCells(line.text, layout_.separator);
    if (line.may_be_comment) {
      return InvalidAt(line.number, Quote(cells.front()),
                       " may start a comment or label a row; delete the line, "
                       "or put the label in quotes");
    }
    if (layout_.labelled_width > 0 && !cells.empty()) cells.front() = "";
    std::vector<size_t> columns;
    for (size_t column = 0; column < cells.size(); ++column) {
      if (cells[column].empty()) continue;
      columns.push_back(column);
      TW_RETURN_IF_ERROR(AddCell(cells[column], line.number));
    }
    if (rows_++ == 0) {
      columns_ = columns;
      first_line_ = line.number;
    }
    if (columns == columns_) return absl::OkStatus();
    if (columns.size() == columns_.size()) {
      return InvalidAt(line.number, "its empty cells are not those of line ",
                       first_line_, "; fill in the missing values");
    }
    if (columns.size() > columns_.size() && !columns_.empty() &&
        columns_.back() - columns_.front() >= columns_.size()) {
      return InvalidAt(first_line_, "it has an empty cell that line ",
                       line.number, " fills; fill in the missing value");
    }
    return InvalidAt(line.number, "ragged: a row of ", columns.size(),
                     ", but line ", first_line_, " is a row of ",
                     columns_.size());
  }

  absl::StatusOr<TensorReader> Finish() && {
    TW_RETURN_IF_ERROR(mark_.CheckCertain());
    return std::move(numbers_).Finish({rows_, std::ssize(columns_)});
  }

 private:
  absl::Status AddCell(absl::string_view cell, int64_t line) {
    const bool has_comma =
        layout_.separator != ' ' && absl::StrContains(cell, ',');
    const std::string pointed = has_comma ? WithDecimalPoint(cell) : "";
    TW_RETURN_IF_ERROR(numbers_.Add(IsNumber(pointed) ? pointed : cell, line));
    return mark_.Note(cell, line);
  }

  const TableLayout& layout_;
  DecimalMark mark_;
  NumberCollector numbers_;
  int64_t rows_ = 0;
  int64_t first_line_ = 0;
  std::vector<size_t> columns_;  // Those that are not empty.
};

}  // namespace

absl::StatusOr<TensorReader> ReadTable(ByteSource& source, DType dtype) {
  TextCursor cursor(source);
  TW_ASSIGN_OR_RETURN(const TableLayout layout, ReadTableLayout(cursor));
  RowReader rows(layout, dtype);
  for (const TableLine& line : layout.first_rows) {
    TW_RETURN_IF_ERROR(rows.Add(line));
  }
  for (TableLine line; ReadTableLine(cursor, layout, line);) {
    TW_RETURN_IF_ERROR(rows.Add(line));
  }
  TW_RETURN_IF_ERROR(cursor.status());
  return std::move(rows).Finish();
}

}  // namespace tensorwell
