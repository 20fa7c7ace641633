#include "client/formats/text/table_layout.h"

#include <algorithm>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/text/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

using Cells = std::vector<absl::string_view>;

constexpr size_t kMaxHeadingLines = 100;
constexpr absl::string_view kNoBreakSpace = "\xC2\xA0";

absl::string_view Trimmed(absl::string_view text) {
  do {
    text = absl::StripAsciiWhitespace(text);
  } while (absl::ConsumePrefix(&text, kNoBreakSpace) ||
           absl::ConsumeSuffix(&text, kNoBreakSpace));
  return text;
}

// #N/A, #DIV/0! and their like, which must not vanish as comments.
bool IsSpreadsheetError(absl::string_view text) {
  const absl::string_view word = text.substr(0, text.find_first_of(" \t,;|"));
  return word == "#N/A" || word == "#NAME?" ||
         (word.size() > 2 && absl::ascii_isupper(word[1]) &&
          word.back() == '!');
}

size_t CommentStart(absl::string_view line) {
  const absl::string_view text = Trimmed(line);
  if (absl::StartsWith(text, "%") || absl::StartsWith(text, "//")) return 0;
  for (size_t at = line.find('#'); at != line.npos;
       at = line.find('#', at + 1)) {
    if (at > 0 && !absl::ascii_isspace(line[at - 1])) continue;
    return IsSpreadsheetError(line.substr(at)) ? line.size() : at;
  }
  return line.size();
}

// A delimiter for absl::StrSplit that does not count inside double quotes.
struct ByUnquoted {
  absl::string_view Find(absl::string_view text, size_t at) const {
    for (bool quoted = false; at < text.size(); ++at) {
      if (text[at] == '"') quoted = !quoted;
      if (!quoted && absl::StrContains(separators, text[at])) break;
    }
    return text.substr(at, 1);
  }

  absl::string_view separators;
};

// Where a comma can be a decimal mark: between spaces it more likely separates.
bool IsNumberCell(absl::string_view cell, char separator) {
  return separator == ' ' ? IsNumber(cell) : IsNumber(WithDecimalPoint(cell));
}

// As in "1 234", which between tabs is not two numbers.
bool HasSpacedThousands(absl::string_view line) {
  std::string pattern(line);
  std::replace_if(pattern.begin(), pattern.end(), absl::ascii_isdigit, '0');
  return absl::StrContains(pattern, "0 000");
}

// A line, split by one separator.
struct Reading {
  Reading(absl::string_view line, char by)
      : separator(by), cells(SplitCells(line, by)) {
    for (const absl::string_view cell : cells) {
      if (cell.empty()) continue;
      ++(IsNumberCell(cell, separator) ? numbers : words);
    }
  }

  bool all_numbers() const { return words == 0 && numbers > 0; }

  char separator;
  Cells cells;
  int64_t numbers = 0;
  int64_t words = 0;
};

// Splits by the first separator that the line has and that leaves only numbers,
// or else by the first that it has.
Reading BestReading(absl::string_view line) {
  const auto has = [line](char separator) {
    const absl::string_view text = separator == '\t' ? Trimmed(line) : line;
    return !ByUnquoted{{&separator, 1}}.Find(text, 0).empty();
  };
  char first = ' ';
  for (const char separator : {';', '\t', '|', ','}) {
    if (!has(separator)) continue;
    if (first == ' ') first = separator;
    if (Reading reading(line, separator); reading.all_numbers()) return reading;
  }
  if (first == '\t' && HasSpacedThousands(line)) return {line, first};
  if (Reading reading(line, ' '); reading.all_numbers()) return reading;
  return {line, first};
}

// Whether `line` is a label and then numbers, in `width` cells.
bool IsLabelledRow(absl::string_view line, char separator, size_t width) {
  const Cells row = SplitCells(line, separator);
  return width >= 2 && row.size() == width && !row[0].empty() &&
         std::all_of(row.begin() + 1, row.end(), [=](absl::string_view cell) {
           return IsNumberCell(cell, separator);
         });
}

// Whether `header` is that of a table as pandas and R save one: column names
// after an empty corner, above a label for each row.
bool HasEmptyCorner(const Reading& header) {
  if (header.cells.size() < 2 || !header.cells[0].empty()) return false;
  for (size_t i = 1; i < header.cells.size(); ++i) {
    const bool is_name = header.numbers == 0
                             ? !header.cells[i].empty()
                             : header.cells[i] == absl::StrCat(i - 1);
    if (!is_name) return false;
  }
  return true;
}

// A first row with a bad cell counts too, so that the error names that cell.
bool HasRowLabels(const Reading& header, absl::string_view next_line) {
  if (!HasEmptyCorner(header)) return false;
  const Reading row(next_line, header.separator);
  return IsLabelledRow(next_line, header.separator, header.cells.size()) ||
         (row.cells.size() == header.cells.size() && row.numbers > 0 &&
          !row.cells[0].empty() && !IsNumberCell(row.cells[0], row.separator));
}

absl::Status NotARow(const TableLine& line, const Reading& reading,
                     absl::string_view advice) {
  const auto word = std::find_if(
      reading.cells.begin(), reading.cells.end(), [&](absl::string_view cell) {
        return !cell.empty() && !IsNumberCell(cell, reading.separator);
      });
  return InvalidAt(line.number,
                   Quote(word == reading.cells.end() ? line.text : *word),
                   " is not a number", advice);
}

// A line with a number more likely has a typing error than is a title if it is
// as wide as the table, or is half numbers and starts with one or lacks one
// cell.
absl::Status CheckHeadings(absl::Span<const TableLine> headings, char separator,
                           int64_t width) {
  for (const TableLine& line : headings) {
    const Reading reading(line.text, separator);
    const int64_t missing = width - reading.numbers - reading.words;
    // Such as 5% or 1/2: values in a spelling that is not read, and no names.
    const bool has_figures_alone =
        std::ranges::any_of(line.text, absl::ascii_isdigit) &&
        std::ranges::none_of(line.text, [](unsigned char c) {
          return absl::ascii_isalpha(c) || !absl::ascii_isascii(c);
        });
    if (reading.numbers == 0 && !(has_figures_alone && missing == 0)) continue;
    if (missing == 0 ||
        (2 * reading.numbers >= width &&
         (missing == 1 || IsNumberCell(reading.cells[0], separator)))) {
      return NotARow(line, reading,
                     "; if the line is a title or a header, start it with #");
    }
  }
  return absl::OkStatus();
}

// Blames the line that comes nearest to being a row.
absl::Status NoRows(absl::Span<const TableLine> lines) {
  if (lines.empty()) return Invalid("there are no numbers");
  const auto likeness = [](const TableLine& line) {
    return std::pair(BestReading(line.text).numbers,
                     line.text.find_first_of("0123456789") != line.text.npos);
  };
  const TableLine& line = *std::max_element(
      lines.begin(), lines.end(),
      [&](const auto& a, const auto& b) { return likeness(a) < likeness(b); });
  return NotARow(line, BestReading(line.text),
                 ", and no line holds numbers alone");
}

// A line that `is_labelled_row` is kept whole, whatever marks its label has.
bool ReadLine(TextCursor& cursor, TableLine& line,
              absl::FunctionRef<bool(absl::string_view)> is_labelled_row) {
  do {
    line.number = cursor.line();
    if (!cursor.ReadLine(line.text)) return false;
    const size_t comment = CommentStart(line.text);
    if (comment < line.text.size() && is_labelled_row(line.text)) {
      line.may_be_comment = Trimmed(line.text.substr(0, comment)).empty();
      return true;
    }
    line.text.resize(comment);
    // The last character is the end-of-file mark of DOS.
  } while (Trimmed(line.text).find_first_not_of(" \t,;|\"\x1A") ==
           absl::string_view::npos);
  return true;
}

}  // namespace

bool ReadTableLine(TextCursor& cursor, const TableLayout& layout,
                   TableLine& line) {
  return ReadLine(cursor, line, [&](absl::string_view text) {
    return IsLabelledRow(text, layout.separator, layout.labelled_width);
  });
}

Cells SplitCells(absl::string_view line, char separator) {
  const bool by_spaces =
      separator == ' ' || (separator == '\t' && !absl::StrContains(line, '\t'));
  const ByUnquoted delimiter = {by_spaces ? " \t"
                                          : absl::string_view(&separator, 1)};
  Cells cells;
  for (absl::string_view cell : absl::StrSplit(line, delimiter)) {
    cell = Trimmed(cell);
    if (by_spaces && cell.empty()) continue;
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') {
      cell = Trimmed(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string WithDecimalPoint(absl::string_view cell) {
  std::string text(cell);
  const size_t comma = text.find(',');
  if (comma != text.npos && absl::ascii_isdigit(text[comma + 1])) {
    text[comma] = '.';
  }
  return text;
}

absl::StatusOr<TableLayout> ReadTableLayout(TextCursor& cursor) {
  std::vector<TableLine> headings;
  TableLine line;
  bool more = ReadTableLine(cursor, {}, line);
  while (more && headings.size() <= kMaxHeadingLines) {
    TableLine next;
    const Reading reading = BestReading(line.text);
    more = ReadLine(cursor, next, [&](absl::string_view text) {
      return HasEmptyCorner(reading) &&
             IsLabelledRow(text, reading.separator, reading.cells.size());
    });
    const bool row_labels = more && HasRowLabels(reading, next.text);
    if (row_labels || reading.all_numbers()) {
      TW_RETURN_IF_ERROR(CheckHeadings(headings, reading.separator,
                                       reading.numbers + reading.words));
      TableLayout layout = {
          reading.separator, row_labels ? reading.cells.size() : 0, {}};
      if (!row_labels) layout.first_rows.push_back(std::move(line));
      if (more) layout.first_rows.push_back(std::move(next));
      return layout;
    }
    headings.push_back(std::exchange(line, std::move(next)));
  }
  TW_RETURN_IF_ERROR(cursor.status());
  return NoRows(headings);
}

}  // namespace tensorwell
