#include "client/formats/text/table_line.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kNoBreakSpace = "\xC2\xA0";

absl::string_view Trimmed(absl::string_view text) {
  do {
    text = absl::StripAsciiWhitespace(text);
  } while (absl::ConsumePrefix(&text, kNoBreakSpace) ||
           absl::ConsumeSuffix(&text, kNoBreakSpace));
  return text;
}

// A comment takes a whole line, or starts with # after a space.
size_t CommentStart(absl::string_view line) {
  if (StartsComment(Trimmed(line))) return 0;
  for (size_t at = line.find('#'); at != line.npos;
       at = line.find('#', at + 1)) {
    if (at > 0 && !absl::ascii_isspace(line[at - 1])) continue;
    return StartsComment(line.substr(at)) ? at : line.npos;
  }
  return line.npos;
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

// As in "1 234", which between tabs is not two numbers.
bool HasSpacedThousands(absl::string_view line) {
  static const Pattern kSpaced(R"(.*\d \d{3}.*)");
  return kSpaced.Matches(line);
}

}  // namespace

bool TableLine::is_empty() const {
  // The last character is the end-of-file mark of DOS.
  return Trimmed(without_comment()).find_first_not_of(" \t,;|\"\x1A") ==
         absl::string_view::npos;
}

bool ReadTableLine(TextCursor& cursor, TableLine& line) {
  line.number = cursor.line();
  if (!cursor.ReadLine(line.text)) return false;
  line.comment = CommentStart(line.text);
  return true;
}

bool Cell::is_number() const {
  return IsNumber(text) || IsNumber(WithDecimalPoint());
}

bool Cell::is_name() const {
  static const Pattern kMissing(
      R"(<?n[./]?a\.?>?|n[./]?d\.?|null|none|nil|nat|missing|nothing|undefined)"
      R"(|\\n|err(or)?(:\d+)?|#(n/?[avd]|.*[!?])|#{3,}|[-+]?nan[qs(].{0,6})"
      R"(|([-.?*_]|–|—|−|…|·|⋅|⋮|⋱|∞)+)");
  static const Pattern kDate(
      R"((\d{4}-\d\d?-\d\d?|\d\d?[./]\d\d?[./]\d{4})( [\d:]+)?|\d\d?:\d\d:\d\d)");
  // Digits among signs and symbols, with no letters but those of numbers.
  static const Pattern kFigures(
      R"(([^a-z\x80-\xFF]|\xC2[\xA0-\xBF]|\xE2..|\xEF\xBC[\x81-\xA0])"
      R"(|[\d.][de][-+]?\d|[\d.](im|[ijfl]\b)|0x[\da-f.]+|pi|sqrt|inf|nan|#ind)+)");
  static const Pattern kDigit(R"(.*(\d|\xEF\xBC[\x90-\x99]).*)");
  if (text.empty() || is_number() || kMissing.Matches(text)) return false;
  return !kDigit.Matches(text) || !kFigures.Matches(text) ||
         kDate.Matches(text);
}

std::string Cell::WithDecimalPoint() const {
  std::string pointed(text);
  const size_t comma = pointed.find(',');
  if (allows_decimal_comma && comma != pointed.npos &&
      absl::ascii_isdigit(pointed[comma + 1])) {
    pointed[comma] = '.';
  }
  return pointed;
}

Cells::Cells(absl::string_view line, char by) : separator(by) {
  const bool by_spaces =
      by == ' ' || (by == '\t' && !absl::StrContains(line, '\t'));
  const ByUnquoted delimiter = {by_spaces ? " \t" : absl::string_view(&by, 1)};
  for (const absl::string_view part : absl::StrSplit(line, delimiter)) {
    // Between spaces, a comma more likely separates.
    Cell cell = {
        .text = Trimmed(part),
        .allows_decimal_comma = by != ' ',
        .end = static_cast<size_t>(part.data() - line.data()) + part.size()};
    if (by_spaces && cell.text.empty()) continue;
    cell.is_quoted = cell.text.size() >= 2 && cell.text.front() == '"' &&
                     cell.text.back() == '"';
    if (cell.is_quoted) {
      cell.text = Trimmed(cell.text.substr(1, cell.text.size() - 2));
    }
    push_back(cell);
  }
  written = size();
  while (!empty() && back().text.empty()) pop_back();
}

int64_t Cells::numbers() const {
  return std::ranges::count_if(*this, &Cell::is_number);
}

int64_t Cells::names() const {
  return std::ranges::count_if(*this, &Cell::is_name);
}

int64_t Cells::filled() const {
  return std::ranges::count_if(
      *this, [](const Cell& cell) { return !cell.text.empty(); });
}

Cells SplitByAnySeparator(absl::string_view line) {
  const auto has = [line](char separator) {
    const absl::string_view text = separator == '\t' ? Trimmed(line) : line;
    return !ByUnquoted{{&separator, 1}}.Find(text, 0).empty();
  };
  char first = ' ';
  for (const char separator : {';', '\t', '|', ','}) {
    if (!has(separator)) continue;
    if (first == ' ') first = separator;
    if (Cells cells(line, separator); cells.all_numbers()) return cells;
  }
  if (first == '\t' && HasSpacedThousands(line)) return {line, first};
  if (Cells cells(line, ' '); cells.all_numbers()) return cells;
  return {line, first};
}

}  // namespace tensorwell
