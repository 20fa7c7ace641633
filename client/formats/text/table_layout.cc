#include "client/formats/text/table_layout.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/table_line.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

constexpr size_t kMaxHeadingLines = 100;

// Reads the next line that holds more than separators and a comment.
bool ReadFilledLine(TextCursor& cursor, TableLine& line) {
  while (ReadTableLine(cursor, line)) {
    if (!line.is_empty()) return true;
  }
  return false;
}

// Whether the cells from index `from` on are the numbers from `first` up.
bool CountsFrom(const Cells& cells, size_t from, int64_t first) {
  for (size_t i = from; i < cells.size(); ++i) {
    if (cells[i].text != absl::StrCat(first++)) return false;
  }
  return from < cells.size();
}

// Whether the header's cells from index `from` on name the columns of `row`,
// or number them as pandas and R do.
bool NamesColumns(const Cells& header, size_t from, const Cells& row) {
  if (header.numbers() == 0) return header.names() > 0;
  const Cell& label = row.front();
  const auto numbered_from = [&](int64_t first) {
    return CountsFrom(header, from, first) &&
           (label.text == absl::StrCat(first) || label.is_name());
  };
  return numbered_from(0) || numbered_from(1) ||
         (from > 0 && CountsFrom(header, from, 0));
}

// How many columns at the left of `row` the header leaves without a name. A
// saved table has empty cells there; a printed one has spaces, and each name
// ends where its column does.
size_t UnnamedColumns(const Cells& header, const Cells& row) {
  if (header.separator != ' ') {
    size_t corner = 0;
    while (corner < header.size() && header[corner].text.empty()) ++corner;
    // What pandas calls an index that it read back as a column.
    if (corner == 0 && header[0].text == "Unnamed: 0") corner = 1;
    const bool fits =
        row.size() <= header.size() && row.written >= header.size() &&
        std::none_of(header.begin() + static_cast<ptrdiff_t>(corner),
                     header.end(),
                     [](const Cell& cell) { return cell.text.empty(); });
    return fits && corner < header.size() && NamesColumns(header, corner, row)
               ? corner
               : 0;
  }
  if (header.size() >= row.size()) return 0;
  const size_t corner = row.size() - header.size();
  const bool aligned =
      header[0].end - header[0].text.size() > row[corner - 1].end &&
      std::ranges::equal(header.rbegin(), header.rend(), row.rbegin(),
                         row.rbegin() + std::ssize(header), {}, &Cell::end,
                         &Cell::end);
  return aligned && NamesColumns(header, 0, row) ? corner : 0;
}

// R names a row by a word or by its number.
bool CouldBeRowName(const Cell& cell) {
  return IsInteger(cell.text) || !cell.is_number();
}

// R quotes row names, and no numbers. Quotes around "1,5" only guard its comma.
bool HasQuotedLabel(const Cells& row) {
  return row.size() > 1 && row[0].is_quoted && !row[1].is_quoted &&
         CouldBeRowName(row[0]);
}

// Whether `header` has the names that R gives columns, "V1 V2" or "[,1] [,2]".
bool HasDefaultNamesOfR(const Cells& header) {
  static const Pattern kFirst(R"((?-i:V1)|\[,1\])");
  static const Pattern kAny(R"((?-i:V)\d+|\[,\d+\])");
  return kFirst.Matches(header[0].text) &&
         std::ranges::all_of(
             header, [](const Cell& cell) { return kAny.Matches(cell.text); });
}

// Whether `header` has a name for each cell of `row` but the first, as R writes
// one, and the text shows that it is no title with that many words.
bool OmitsRowNames(const Cells& header, const Cells& row) {
  if (header.written + 1 != row.size()) return false;
  if (HasDefaultNamesOfR(header)) return CouldBeRowName(row[0]);
  if (header[0].is_quoted && HasQuotedLabel(row)) return true;
  return header.size() > 1 && header.names() == std::ssize(header) &&
         row[0].is_name();
}

// The layout, if `line` is a row with a label and `above` is its header. A row
// with a missing value counts too, so that it is not taken for a heading.
absl::StatusOr<std::optional<TableLayout>> FindLabels(const TableLine& above,
                                                      const TableLine& line) {
  for (const char separator : {';', '\t', '|', ',', ' '}) {
    // Between tabs, a space is part of a cell: "run 1".
    const bool separates =
        separator == ' '
            ? !absl::StrContains(absl::StripAsciiWhitespace(line.text), '\t')
            : absl::StrContains(line.text, separator);
    if (!separates) continue;
    const Cells header(above.without_comment(), separator);
    // A label may hold what looks like a comment: "run #1".
    for (const absl::string_view text :
         {line.without_comment(), absl::string_view(line.text)}) {
      const Cells row(text, separator);
      if (header.empty() || row.empty() || row[0].text.empty()) continue;
      const size_t unnamed = UnnamedColumns(header, row);
      const int64_t names = row.names() - (row[0].is_name() ? 1 : 0);
      if (unnamed > 1 && (names == 0 || row.back().is_number())) {
        return InvalidAt(above.number, "it has no name for the first ", unnamed,
                         " columns, which may be an index; name or delete "
                         "them, or start a title with #");
      }
      if (names > 0 || (unnamed == 0 && !OmitsRowNames(header, row))) continue;
      return TableLayout{
          .separator = separator,
          .first_cell = unnamed == 0 && (row[0].is_name() || row[0].is_quoted)
                            ? TableLayout::kTextLabel
                            : TableLayout::kLabel,
          .last_heading = above.number,
          .labelled_width =
              unnamed == 0 || separator == ' ' ? row.size() : header.size(),
          .has_total_column = std::ranges::any_of(header, [](const Cell& cell) {
            return absl::EqualsIgnoreCase(cell.text, "total");
          })};
    }
  }
  return std::nullopt;
}

absl::Status NotARow(const TableLine& line, const Cells& cells,
                     absl::string_view advice) {
  const auto word = std::ranges::find_if(cells, [](const Cell& cell) {
    return !cell.text.empty() && !cell.is_number();
  });
  return InvalidAt(line.number,
                   Quote(word == cells.end() ? line.text : word->text),
                   " is not a number", advice);
}

// Whether a line above a table of `width` numbers is surely not one of its
// rows. A title or header has a name in it, and not the look of a row with a
// typing error or a label.
bool IsHeading(absl::string_view line, char separator, int64_t width) {
  static const Pattern kRule(
      R"([-=_+|:\s]*(---|===|___|\|\s*:?--)[-=_+|:\s]*|(\s|\xE2[\x94\x95].)+)");
  if (kRule.Matches(line) || ScaleExponent(line) || ParseColumnBlock(line)) {
    return true;
  }
  const Cells cells(line, separator);
  if (cells.names() == 0 || SplitByAnySeparator(line).names() == 0) {
    return false;
  }
  const int64_t numbers = cells.numbers();
  const int64_t missing = width - cells.filled();
  if (numbers == 0) return true;
  const bool ends_as_a_row =
      width > 1 && numbers >= width &&
      std::ranges::all_of(cells.end() - width, cells.end(), &Cell::is_number);
  return missing != 0 && !ends_as_a_row &&
         (2 * numbers < width || (missing != 1 && !cells[0].is_number()));
}

absl::Status CheckHeadings(absl::Span<const TableLine> headings, char separator,
                           int64_t width) {
  static const Pattern kFactor(R"(.*\d(\.\d*|[de][-+]?\d+)\s*\*\s*)");
  for (const TableLine& line : headings) {
    if (kFactor.Matches(line.without_comment()) &&
        !ScaleExponent(line.without_comment())) {
      return InvalidAt(line.number, Quote(line.text),
                       " may scale the numbers below it; write the factor as "
                       "in \"1.0e+03 *\", or start a title with #");
    }
    if (IsHeading(line.without_comment(), separator, width)) continue;
    return NotARow(line, Cells(line.without_comment(), separator),
                   "; if the line is a title or a header, start it with #");
  }
  return absl::OkStatus();
}

// The layout of a table whose first row is `row`, on line `line`, and holds
// numbers alone. `above` is its last heading, or else an empty line 0.
absl::StatusOr<TableLayout> PlainLayout(const TableLine& above,
                                        const Cells& row, int64_t line) {
  static const Pattern kIndexName(
      R"(index|idx|id|row|row\.names|no\.?|level_0)");
  static const Pattern kBareNames(R"(\s*[a-z][\w.]*([\s,;|]+[a-z][\w.]*)*\s*)");
  const Cells header(above.without_comment(), row.separator);
  const int64_t width = row.filled();
  if (row.separator != ' ' && header.size() <= row.written &&
      header.filled() > width) {
    return InvalidAt(line, "a column that line ", above.number,
                     " names is empty; fill in the missing values");
  }
  const bool is_one_short = above.number == line - 1 &&
                            header.written + 1 == row.size() &&
                            kBareNames.Matches(above.without_comment());
  if (is_one_short && header.size() > 1 && row.separator != ' ' &&
      !absl::StrContains(above.without_comment(), ' ')) {
    return InvalidAt(above.number, "it names ", header.size(),
                     " columns, but line ", line, " has ", row.size(),
                     "; start it with a separator if the first holds row "
                     "labels, or with # if it is a title");
  }
  const bool is_header = header.filled() >= width;
  TableLayout layout = {.separator = row.separator,
                        .last_heading = above.number,
                        .has_top_margin = !is_header && (above.number > 0 ||
                                                         row[0].text.empty())};
  if (HasQuotedLabel(row) && !is_header && row.separator == ' ') {
    layout.first_cell = TableLayout::kTextLabel;
    layout.labelled_width = row.size();
  } else if (is_one_short || (is_header ? kIndexName.Matches(header[0].text)
                                        : HasQuotedLabel(row))) {
    layout.first_cell = TableLayout::kNumberOrIndex;
  }
  return layout;
}

// R's "1","2","3" above numbers that have no quotes.
bool IsQuotedNumbering(const Cells& cells, const TableLine& next) {
  return (CountsFrom(cells, 0, 0) || CountsFrom(cells, 0, 1)) &&
         std::ranges::all_of(cells, &Cell::is_quoted) &&
         !absl::StrContains(next.text, '"');
}

// Blames the line that comes nearest to being a row.
absl::Status NoRows(absl::Span<const TableLine> lines) {
  if (lines.empty()) return Invalid("there are no numbers");
  const TableLine& line =
      *std::ranges::max_element(lines, {}, [](const TableLine& candidate) {
        const absl::string_view text = candidate.without_comment();
        return std::pair(SplitByAnySeparator(text).numbers(),
                         text.find_first_of("0123456789") != text.npos);
      });
  return NotARow(line, SplitByAnySeparator(line.without_comment()),
                 ", and no line holds numbers alone");
}

absl::StatusOr<TableLayout> ScanHeadings(TextCursor& cursor) {
  std::vector<TableLine> headings;
  TableLine line;
  for (bool more = ReadFilledLine(cursor, line);
       more && headings.size() <= kMaxHeadingLines;) {
    TableLine next;
    more = ReadFilledLine(cursor, next);
    if (!more) next = {};
    const Cells cells = SplitByAnySeparator(line.without_comment());
    TW_ASSIGN_OR_RETURN(auto labelled, FindLabels(line, next));
    // pandas puts the name of its index on a line below the header.
    if (!labelled && !headings.empty() && cells.size() == 1 &&
        cells[0].is_name()) {
      TW_ASSIGN_OR_RETURN(labelled, FindLabels(headings.back(), next));
      if (labelled && labelled->separator == ' ') {
        labelled->last_heading = line.number;
      }
    }
    if (labelled) {
      TW_RETURN_IF_ERROR(CheckHeadings(headings, labelled->separator,
                                       labelled->labelled_width));
      return *labelled;
    }
    if (cells.all_numbers()) {
      TW_RETURN_IF_ERROR(
          CheckHeadings(headings, cells.separator, cells.filled()));
      if (more && IsQuotedNumbering(cells, next)) {
        return InvalidAt(line.number,
                         "its quoted numbers may name the columns; delete the "
                         "line or its quotes");
      }
      return PlainLayout(headings.empty() ? TableLine() : headings.back(),
                         cells, line.number);
    }
    headings.push_back(std::exchange(line, std::move(next)));
  }
  return NoRows(headings);
}

}  // namespace

absl::StatusOr<TableLayout> FindTableLayout(ByteSource& source) {
  TextCursor cursor(source);
  absl::StatusOr<TableLayout> layout = ScanHeadings(cursor);
  TW_RETURN_IF_ERROR(cursor.status());
  return layout;
}

std::optional<std::string> ScaleExponent(absl::string_view line) {
  static const Pattern kScale(
      R"((?:\s*[a-z][\w.]*\s*=)?\s*1\.0+(e[-+]\d{1,3})\s*\*\s*)");
  std::string exponent;
  if (!kScale.Matches(line, &exponent)) return std::nullopt;
  return exponent;
}

std::optional<ColumnBlock> ParseColumnBlock(absl::string_view line) {
  static const Pattern kSeveral(
      R"(\s*Columns (\d{1,9}) (?:through|and) (\d{1,9}):?\s*)");
  static const Pattern kSeveralInR(
      R"(\s*\[,(\d{1,9})\](?:\s+\[,\d+\])*\s+\[,(\d{1,9})\]\s*)");
  static const Pattern kOne(R"(\s*(?:Column |\[,)(\d{1,9})[:\]]?\s*)");
  // Spares the rows of a large table three matches each.
  if (line.find_first_of("C[") == line.npos) return std::nullopt;
  ColumnBlock block;
  if (kSeveral.Matches(line, &block.first, &block.last) ||
      kSeveralInR.Matches(line, &block.first, &block.last)) {
    return block;
  }
  if (!kOne.Matches(line, &block.first)) return std::nullopt;
  return ColumnBlock{block.first, block.first};
}

}  // namespace tensorwell
