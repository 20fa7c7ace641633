#include "client/formats/text/table_layout.h"

#include <algorithm>

#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using Lines = absl::Span<const Line>;
using CellSpan = absl::Span<const Cell>;

constexpr size_t kMaxHeadingLines = 100;
constexpr int kRowsToLookAt = 10;

bool IsNumbersAlone(const Line& line) { return Cells(line).are_numbers(); }

// Whether the cells are 0, 1, 2 and so on, or 1, 2, 3, and start with `first`.
bool CountUpFrom(absl::string_view first, CellSpan cells) {
  int64_t next = first == "0" ? 0 : 1;
  return !cells.empty() && cells[0].text == first &&
         std::ranges::all_of(cells, [&](const Cell& cell) {
           return cell.text == absl::StrCat(next++);
         });
}

// R quotes the labels of rows, and no numbers. The quotes of "1,5" only guard
// its comma.
bool HasQuotedLabel(const Cells& row) {
  return row.size() > 1 && row[0].is_quoted && !row[1].is_quoted &&
         (KindOfNumber(row[0].text) == NumberKind::kInteger ||
          !row[0].is_number());
}

// How many columns at the left of `row` the header shows to have no name.
size_t UnnamedColumns(const Cells& header, const Cells& row) {
  // A saved table has empty cells there, or pandas' name for one.
  const auto is_blank = [](auto& cell) {
    return cell.text.empty() || cell.text == "Unnamed: 0";
  };
  const size_t blanks =
      std::ranges::find_if_not(header, is_blank) - header.begin();
  if (blanks > 0)
    return row.size() <= header.size() && header.size() <= row.written ? blanks
                                                                       : 0;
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
      (KindOfNumber(row[0].text) == NumberKind::kInteger &&
       header[0].text == "V1" &&
       header.back().text == absl::StrCat("V", header.size()));
  return is_aligned || (unnamed == 1 && is_from_r) ? unnamed : 0;
}

// The names of the columns, if `row` is a label and values under `header`. A
// row with a bad or missing value counts too, so that it is not taken for a
// heading. Elsewhere in the table there may be `unlabelled_rows`, among which
// a word more likely is a typing error.
CellSpan NamesBesideLabels(const Cells& header, const Cells& row,
                           bool unlabelled_rows) {
  if (header.empty() || row.empty() || row[0].text.empty() ||
      header.size() + 1 < row.size())
    return {};
  if (row.words(1) > 0 && row.numbers(1) == 0) return {};
  const size_t corners = header.size() < row.size() ? 0 : 1;
  const CellSpan names = CellSpan(header).subspan(corners);
  const bool count_like_rows = CountUpFrom(row[0].text, names);
  const bool are_names =
      count_like_rows || CountUpFrom("0", names) ||
      (header.words(corners) > 0 && header.numbers(corners) == 0);
  if (UnnamedColumns(header, row) == 1 && (are_names || row[0].is_word()))
    return names;
  if (names.size() + 1 != row.size()) return {};
  // "not found" above "code 404" is no table.
  const bool is_word_label = !unlabelled_rows && row[0].is_word() &&
                             are_names &&
                             (names.size() > 1 || row.separator != ' ');
  const bool is_named_index =
      header[0].is_word() && names.size() > 1 && count_like_rows;
  return is_word_label || is_named_index ? names : CellSpan();
}

// Blames the first cell that is no number.
absl::Status NotARow(const Line& line, const Cells& cells,
                     absl::string_view advice) {
  const auto cell = std::ranges::find_if(
      cells, [](auto& c) { return !c.text.empty() && !c.is_number(); });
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

// Splits a line as the rows below it are split, if it may be one of them. Split
// at its space, "2,7,about 5" would pass for a title.
Cells CellsOfHeading(const Line& line, char separator) {
  Cells as_row(line.text, separator);
  const bool may_be_a_row =
      as_row.numbers() > as_row.words() ||
      (separator != ' ' && absl::StrContains(line.text, separator));
  if (may_be_a_row) return as_row;
  return Cells(line);
}

// Checks the lines above `row`. Returns the exponent of MATLAB's factor, if
// any.
absl::StatusOr<std::string> ReadHeadings(Lines headings, const Cells& row) {
  static const Pattern kScale(
      R"((?:\s*[a-z][\w.]*\s*=)?\s*1\.0+(e[-+]\d{1,3})\s*\*\s*)");
  static const Pattern kOtherFactor(R"(.*\d(\.\d*|[de][-+]?\d+)\s*\*\s*)");
  std::string exponent;
  for (const Line& line : headings) {
    if (kScale.Matches(line.text, &exponent) || ParseCaption(line)) continue;
    if (kOtherFactor.Matches(line.text)) {
      return InvalidAt(line.number, Quote(line.text),
                       " may scale the numbers below it; write the factor as "
                       "in \"1.0e+03 *\", or start a title with #");
    }
    const Cells cells = CellsOfHeading(line, row.separator);
    if (IsPlainlyWords(cells, row)) continue;
    // To a row with a bad value, the advice would lose that row.
    const bool is_a_row = cells.filled() == row.filled() && !cells[0].is_word();
    return NotARow(
        line, cells,
        is_a_row ? ""
                 : "; if the line is a title or a header, start it with #");
  }
  return exponent;
}

// Refuses `rows` of numbers alone if their first row may be names, or if the
// line `above` them suggests that their first column is an index.
absl::Status CheckAllAreValues(const Line& above, Lines rows) {
  static const Pattern kIndexName(
      R"(index|idx|id|row|row\.names|no\.?|level_0)");
  static const Pattern kBareNames(R"(\s*[a-z][\w.]*([\s,;|]+[a-z][\w.]*)*\s*)");
  const Cells row(rows[0]);
  const Cells next(rows[1].text, row.separator);
  // R's "1","2", or 0,1,2 after a corner cell such as nan.
  const bool is_quoted = !next.empty() && !next.back().is_quoted &&
                         std::ranges::all_of(row, &Cell::is_quoted) &&
                         CountUpFrom(row[0].text, row);
  const bool has_corner =
      !next.empty() && row.size() > 2 &&
      row[0].text.find_first_of("0123456789") == absl::string_view::npos &&
      CountUpFrom(next[0].text, CellSpan(row).subspan(1));
  if (is_quoted || has_corner) {
    return InvalidAt(rows[0].number,
                     "its numbers may name the columns; delete the line and "
                     "any labels, or write the numbers as floats");
  }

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
  for (const Line& line : rows) {
    if (const Cells cells(line.text, row.separator); !cells.empty())
      column.push_back(cells[0]);
  }
  const bool suggests_index =
      header.filled() >= row.filled()
          ? kIndexName.Matches(header[0].text)
          : column.size() > 1 && (is_one_short || HasQuotedLabel(row));
  if (!suggests_index || !CountUpFrom(row[0].text, column))
    return absl::OkStatus();
  return InvalidAt(rows[0].number,
                   "the first column counts the rows, so it may be an index; "
                   "delete it if so, or else the header and quotes");
}

// The layout of `rows` of numbers alone. `above` is their last heading, or else
// an empty line.
absl::StatusOr<TableLayout> PlainLayout(const Line& above, Lines rows) {
  const Cells row(rows[0]);
  const Cells header(above.text, row.separator);
  const bool is_header = header.filled() >= row.filled();
  const bool has_labels =
      !is_header && row.separator == ' ' && HasQuotedLabel(row);
  if (!has_labels) TW_RETURN_IF_ERROR(CheckAllAreValues(above, rows));
  const size_t margin =
      std::ranges::find_if(row, &Cell::is_number) - row.begin();
  const bool names_cells = row.separator != ' ' && header.size() <= row.written;
  return TableLayout{
      .last_heading = above.number,
      .first_column = has_labels ? 1 : margin,
      .named_columns = names_cells ? header.filled() : 0,
      .has_labels = has_labels,
      .has_top_margin = !is_header && (above.number > 0 || margin > 0)};
}

// `lines` end with an empty one.
absl::StatusOr<TableLayout> LayoutOf(Lines lines) {
  const bool unlabelled_rows = std::ranges::any_of(lines, IsNumbersAlone);
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    // pandas prints the name of its index on a line below the header.
    const Cells next(lines[i + 1]);
    const bool names_index = lines[i].text.starts_with(' ') &&
                             next.written == 1 && next.words() == 1;
    size_t first = names_index ? i + 2 : i + 1;
    const Cells below(lines[first]);
    const Cells header(lines[i].text, below.separator);
    TableLayout layout;
    if (const CellSpan names =
            NamesBesideLabels(header, below, unlabelled_rows);
        !names.empty()) {
      layout = {
          .last_heading = lines[first - 1].number,
          .first_column = 1,
          .named_columns = names.size(),
          .has_labels = true,
          .has_total_column = std::ranges::any_of(names, &Cell::is_total)};
    } else if (IsNumbersAlone(lines[i])) {
      first = i;
      TW_ASSIGN_OR_RETURN(
          layout,
          PlainLayout(i > 0 ? lines[i - 1] : lines.back(), lines.subspan(i)));
    } else {
      continue;
    }
    const Cells row(lines[first]);
    TW_ASSIGN_OR_RETURN(layout.exponent, ReadHeadings(lines.first(i), row));
    layout.separator = row.separator;
    layout.first_row = lines[first].number;
    return layout;
  }
  if (lines.size() == 1) return Invalid("there are no numbers");
  const auto likeness_to_a_row = [](const Line& line) {
    return std::pair(Cells(line).numbers(),
                     line.text.find_first_of("0123456789") != line.text.npos);
  };
  const Line& best = *std::ranges::max_element(lines, {}, likeness_to_a_row);
  return NotARow(best, Cells(best), ", and no line holds numbers alone");
}

}  // namespace

absl::StatusOr<TableLayout> FindTableLayout(TextCursor text) {
  // "-----", Markdown's "|---|:-:|", or box-drawing characters.
  static const Pattern kRule(
      R"([-=_+|:\s]*(---|===|___|\|\s*:?--)[-=_+|:\s]*|\s*(\xE2[\x94\x95].\s*)+)");
  std::vector<Line> lines;
  int rows = 0;
  for (Line line; lines.size() < kMaxHeadingLines + 1 + rows &&
                  rows < kRowsToLookAt && line.Read(text);) {
    if (line.is_empty() || kRule.Matches(line.text)) continue;
    rows += IsNumbersAlone(line) ? 1 : 0;
    lines.push_back(line);
  }
  lines.emplace_back();
  return LayoutOf(lines);
}

std::optional<ColumnBlock> ParseCaption(const Line& line) {
  static const Pattern kSeveral(
      R"(\s*(?:Columns |\[,)(\d{1,9})(?: through | and |\](?:\s+\[,\d+\])*\s+\[,)(\d{1,9})[:\]]?\s*)");
  static const Pattern kOne(R"(\s*(?:Column |\[,)((\d{1,9}))[:\]]?\s*)");
  ColumnBlock block;
  if (kSeveral.Matches(line.text, &block.first, &block.last) ||
      kOne.Matches(line.text, &block.first, &block.last))
    return block;
  return std::nullopt;
}

}  // namespace tensorwell
