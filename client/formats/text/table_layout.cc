#include "client/formats/text/table_layout.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "client/formats/text/captions.h"
#include "client/formats/text/cells.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

using Lines = absl::Span<const TableLine>;
using CellSpan = absl::Span<const Cell>;

constexpr size_t kMaxHeadingLines = 100;
constexpr int kRowsToLookAt = 10;

Cells CellsOf(const TableLine& line) {
  return Cells::ByAnySeparator(line.text);
}

bool IsNumbersAlone(const TableLine& line) {
  return CellsOf(line).are_numbers();
}

// Whether the cells are 0, 1, 2 and so on, or 1, 2, 3.
bool AreCounting(CellSpan cells) {
  int64_t next = !cells.empty() && cells[0].text == "0" ? 0 : 1;
  return !cells.empty() && std::ranges::all_of(cells, [&](const Cell& cell) {
    return cell.text == absl::StrCat(next++);
  });
}

// Whether the names of the columns count, from where the rows' labels do.
bool AreNumbered(CellSpan names, const Cell& first_label) {
  return AreCounting(names) && names[0].text == first_label.text;
}

// R quotes the labels of rows, and no numbers. The quotes of "1,5" only guard
// its comma.
bool HasQuotedLabel(const Cells& row) {
  return row.size() > 1 && row[0].is_quoted && !row[1].is_quoted &&
         (IsInteger(row[0].text) || !row[0].is_number());
}

// How many columns at the left of `row` the header shows to have no name.
size_t UnnamedColumns(const Cells& header, const Cells& row) {
  // A saved table has empty cells there, or pandas' name for one.
  const auto first_name = std::ranges::find_if(header, [](const Cell& cell) {
    return !cell.is_empty() && cell.text != "Unnamed: 0";
  });
  if (const size_t blanks = first_name - header.begin(); blanks > 0) {
    return row.size() <= header.size() && header.size() <= row.written ? blanks
                                                                       : 0;
  }
  if (header.written >= row.size()) return 0;
  const size_t unnamed = row.size() - header.size();
  // A print has spaces there, and each name ends where its column does.
  const bool is_aligned =
      row.separator == ' ' &&
      header[0].end - header[0].text.size() > row[unnamed - 1].end &&
      std::ranges::equal(header, CellSpan(row).subspan(unnamed), {}, &Cell::end,
                         &Cell::end);
  // R saves no cell there. Its quotes, or its names, tell its header from a
  // title.
  const bool is_from_r =
      (header[0].is_quoted && HasQuotedLabel(row)) ||
      (IsInteger(row[0].text) && header[0].text == "V1" &&
       header.back().text == absl::StrCat("V", header.size()));
  return is_aligned || (unnamed == 1 && is_from_r) ? unnamed : 0;
}

// The layout, if `line` is a row with a label and `above` is its header. A row
// with a bad or missing value counts too, so that it is not taken for a
// heading.
std::optional<TableLayout> FindLabels(const TableLine& above,
                                      const TableLine& line,
                                      bool words_are_labels) {
  const Cells row = CellsOf(line);
  const Cells header(above.text, row.separator);
  if (header.empty() || row.empty() || row[0].is_empty()) return std::nullopt;
  if (row.words(1) > 0 && row.numbers(1) == 0) return std::nullopt;
  const size_t corners = header.size() < row.size() ? 0 : 1;
  const CellSpan names = CellSpan(header).subspan(corners);
  if (names.size() + 1 < row.size()) return std::nullopt;

  const Cell& label = row[0];
  const bool are_words =
      header.words(corners) > 0 && header.numbers(corners) == 0;
  const bool are_names = are_words || AreNumbered(names, label) ||
                         (AreCounting(names) && names[0].text == "0");
  // "not found" above "code 404" is no table.
  const bool fits = names.size() + 1 == row.size() &&
                    names.size() > (row.separator == ' ' ? 1 : 0);
  const bool under_no_name =
      UnnamedColumns(header, row) == 1 && (are_names || label.is_word());
  const bool is_word_label =
      words_are_labels && label.is_word() && fits && are_names;
  const bool is_named_index = header[0].is_word() && fits && names.size() > 1 &&
                              AreNumbered(names, label);
  if (!under_no_name && !is_word_label && !is_named_index) return std::nullopt;
  return TableLayout{
      .separator = row.separator,
      .last_heading = above.number,
      .has_labels = true,
      .named_columns = names.size(),
      .has_total_column = std::ranges::any_of(names, &Cell::is_total)};
}

// Blames the first cell that is no number.
absl::Status NotARow(const TableLine& line, absl::string_view advice) {
  const Cells cells = CellsOf(line);
  const auto cell = std::ranges::find_if(cells, [](const Cell& candidate) {
    return !candidate.is_empty() && !candidate.is_number();
  });
  if (cell == cells.begin() && cell->is_word() && cells.are_numbers(1)) {
    advice =
        "; if it is a label, every row needs one, under a header of words; if "
        "the line is a title or a header, start it with #";
  }
  return NotANumber(cell == cells.end() ? line.text : cell->text, line.number,
                    advice);
}

// Whether a line above `row` is surely a title or a header. It has a word, and
// if it has numbers too, neither more of them nor the length of a row.
bool IsPlainlyWords(const Cells& line, const Cells& row) {
  const bool is_one_cell =
      line.separator == ' ' && row.separator != ' ' && row.separator != '\t';
  if (is_one_cell || line.numbers() == 0) return line.words() > 0;
  return line.words() >= line.numbers() && line.filled() != row.filled();
}

absl::Status CheckHeadings(Lines headings, const TableLine& first_row) {
  for (const TableLine& line : headings) {
    TW_ASSIGN_OR_RETURN(const Caption caption, ParseCaption(line));
    if (caption.empty() && !IsPlainlyWords(CellsOf(line), CellsOf(first_row))) {
      return NotARow(line,
                     "; if the line is a title or a header, start it with #");
    }
  }
  return absl::OkStatus();
}

// Refuses a first row of numbers that may be names: R's "1","2", or 0,1,2 after
// a corner cell such as nan.
absl::Status CheckFirstRow(const Cells& row, const Cells& next, int64_t line) {
  if (next.empty()) return absl::OkStatus();
  const bool is_quoted = std::ranges::all_of(row, &Cell::is_quoted) &&
                         !next.back().is_quoted && AreCounting(row);
  const bool is_after_corner =
      row.size() > 2 &&
      row[0].text.find_first_of("0123456789") == absl::string_view::npos &&
      AreNumbered(CellSpan(row).subspan(1), next[0]);
  if (!is_quoted && !is_after_corner) return absl::OkStatus();
  return InvalidAt(line,
                   "its numbers may name the columns; delete the line and any "
                   "labels, or write the numbers as floats");
}

// Refuses a first column of numbers that the header suggests is an index.
absl::Status CheckFirstColumn(const TableLine& above, Lines rows) {
  static const Pattern kIndexName(
      R"(index|idx|id|row|row\.names|no\.?|level_0)");
  static const Pattern kBareNames(R"(\s*[a-z][\w.]*([\s,;|]+[a-z][\w.]*)*\s*)");
  const Cells row = CellsOf(rows[0]);
  const Cells header(above.text, row.separator);
  const bool is_one_short = above.number + 1 == rows[0].number &&
                            header.written + 1 == row.size() &&
                            kBareNames.Matches(above.text);
  const bool has_unnamed_numbers =
      header.words() > 0 &&
      row.filled(UnnamedColumns(header, row)) < row.filled();
  if (has_unnamed_numbers || (is_one_short && header.size() > 1 &&
                              !absl::StrContains(above.text, ' '))) {
    return InvalidAt(
        above.number,
        "it has no name for the first column, which may be an index; name or "
        "delete the column, or start a title with #");
  }
  std::vector<Cell> column;
  for (const TableLine& line : rows) {
    if (const Cells cells(line.text, row.separator); !cells.empty())
      column.push_back(cells[0]);
  }
  const bool suggests_index =
      is_one_short ||
      (header.filled() >= row.filled() ? kIndexName.Matches(header[0].text)
                                       : HasQuotedLabel(row));
  if (!suggests_index || column.size() < 2 || !AreCounting(column))
    return absl::OkStatus();
  return InvalidAt(rows[0].number,
                   "the first column counts the rows, so it may be an index; "
                   "delete it if so, or else the header and quotes");
}

// The layout of a table whose first row holds numbers alone. `above` is its
// last heading, or else an empty line.
absl::StatusOr<TableLayout> PlainLayout(const TableLine& above, Lines rows) {
  const Cells row = CellsOf(rows[0]);
  const Cells header(above.text, row.separator);
  if (row.separator != ' ' && header.size() <= row.written &&
      header.filled() > row.filled()) {
    return InvalidAt(rows[0].number, "a column that line ", above.number,
                     " names is empty; fill in the missing values");
  }
  const bool is_header = header.filled() >= row.filled();
  const bool has_labels =
      !is_header && row.separator == ' ' && HasQuotedLabel(row);
  TW_RETURN_IF_ERROR(
      CheckFirstRow(row, Cells(rows[1].text, row.separator), rows[0].number));
  if (!has_labels) TW_RETURN_IF_ERROR(CheckFirstColumn(above, rows));
  return TableLayout{
      .separator = row.separator,
      .last_heading = above.number,
      .has_labels = has_labels,
      .has_top_margin = !is_header && (above.number > 0 || row[0].is_empty())};
}

// `lines` end with an empty one.
absl::StatusOr<TableLayout> LayoutOf(Lines lines) {
  // Among rows of numbers alone, a word more likely is a typing error.
  const bool words_are_labels = std::ranges::none_of(lines, IsNumbersAlone);
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    // pandas prints the name of its index on a line below the header.
    const Cells next = CellsOf(lines[i + 1]);
    const bool names_index = lines[i].text.starts_with(' ') &&
                             next.written == 1 && next.words() == 1;
    const size_t row = names_index ? i + 2 : i + 1;
    if (auto layout = FindLabels(lines[i], lines[row], words_are_labels)) {
      TW_RETURN_IF_ERROR(CheckHeadings(lines.first(i), lines[row]));
      layout->last_heading = lines[row - 1].number;
      return *layout;
    }
    if (IsNumbersAlone(lines[i])) {
      TW_RETURN_IF_ERROR(CheckHeadings(lines.first(i), lines[i]));
      return PlainLayout(i > 0 ? lines[i - 1] : lines.back(), lines.subspan(i));
    }
  }
  if (lines.size() == 1) return Invalid("there are no numbers");
  const auto likeness_to_a_row = [](const TableLine& line) {
    return std::pair(CellsOf(line).numbers(),
                     line.text.find_first_of("0123456789") != line.text.npos);
  };
  return NotARow(*std::ranges::max_element(lines, {}, likeness_to_a_row),
                 ", and no line holds numbers alone");
}

}  // namespace

absl::StatusOr<TableLayout> FindTableLayout(ByteSource& source) {
  TextCursor cursor(source);
  std::vector<TableLine> lines;
  int rows = 0;
  for (TableLine line; lines.size() < kMaxHeadingLines + 1 + rows &&
                       rows < kRowsToLookAt && line.Read(cursor);) {
    if (line.is_empty() || line.is_rule()) continue;
    rows += IsNumbersAlone(line) ? 1 : 0;
    lines.push_back(line);
  }
  TW_RETURN_IF_ERROR(cursor.status());
  lines.emplace_back();
  return LayoutOf(lines);
}

}  // namespace tensorwell
