#include "client/formats/text/cells.h"

#include <algorithm>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/formats/text/numbers.h"
#include "client/formats/text/pattern.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kNoBreakSpace = "\xC2\xA0";
constexpr absl::string_view kSeparators = ";\t|,";

absl::string_view Trimmed(absl::string_view text) {
  do {
    text = absl::StripAsciiWhitespace(text);
  } while (absl::ConsumePrefix(&text, kNoBreakSpace) ||
           absl::ConsumeSuffix(&text, kNoBreakSpace));
  return text;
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

  bool IsIn(absl::string_view text) const { return !Find(text, 0).empty(); }

  absl::string_view separators;
};

// A comment takes a whole line, or starts with # after a space. That does not
// hold inside a label, as in "run #1,2,7".
size_t CommentStart(absl::string_view line) {
  if (StartsComment(Trimmed(line))) return 0;
  const size_t at = std::min(line.find(" #"), line.find("\t#"));
  if (at == line.npos || !StartsComment(line.substr(at + 1))) return line.npos;
  const ByUnquoted separator = {kSeparators};
  const bool is_in_label = !separator.IsIn(line.substr(0, at + 1)) &&
                           separator.IsIn(line) &&
                           !Cells(line.substr(0, at), ' ').are_numbers();
  return is_in_label ? line.npos : at;
}

int64_t CountFrom(const Cells& cells, size_t from, auto has_kind) {
  return std::ranges::count_if(
      absl::MakeSpan(cells).subspan(std::min(from, cells.size())), has_kind);
}

}  // namespace

bool TableLine::Read(TextCursor& cursor) {
  number = cursor.line();
  if (!cursor.ReadLine(text)) return false;
  const size_t end = std::min(CommentStart(text), text.size());
  comment = text.substr(end);
  text.resize(end);
  return true;
}

bool TableLine::is_empty() const {
  // The last character is the end-of-file mark of DOS.
  return Trimmed(text).find_first_not_of(" \t,;|\"\x1A") == text.npos;
}

bool TableLine::is_rule() const {
  static const Pattern kRule(
      R"([-=_+|:\s]*(---|===|___|\|\s*:?--)[-=_+|:\s]*|\s*(\xE2[\x94\x95].\s*)+)");
  return kRule.Matches(text);
}

bool Cell::is_number() const {
  return IsNumber(text) || IsNumber(WithDecimalPoint());
}

bool Cell::is_word() const {
  // The bytes are those that start a letter in UTF-8.
  static const Pattern kHasLetter(R"((?-i).*[a-zA-Z\xC3-\xE1\xE3-\xED].*)");
  static const Pattern kMissing(
      R"([-<]?(n[./]?[ad]\.?|null|none|nil|nat|nan[qs]|missing|nothing|undefined)>?)"
      R"(|\\n|err(or)?(:\d+)?|[^a-z]*#.*)");
  static const Pattern kUnreadNumber(
      R"([^a-z]*\d((?-i:[^a-zA-Z\xC3-\xED])|[defijl]|im)*|\W*(0x[\da-f.p+-]+|pi|sqrt.*))");
  // Dates, and R's "[1,]" and "[,2]".
  static const Pattern kLabelOfDigits(
      R"((\d{4}-\d\d?-\d\d?|\d\d?[./]\d\d?[./]\d{4})( [\d:]+)?|\d\d?:\d\d:\d\d|\[(\d+,|,\d+)\])");
  return kLabelOfDigits.Matches(text) ||
         (kHasLetter.Matches(text) && !is_number() && !kMissing.Matches(text) &&
          !kUnreadNumber.Matches(text));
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
  // Markdown has a bar on either side of a row.
  if (const absl::string_view row = Trimmed(line);
      by == '|' && row.size() > 1 && row.front() == by && row.back() == by) {
    line = row.substr(1, row.size() - 2);
  }
  const bool by_spaces =
      by == ' ' || (by == '\t' && !absl::StrContains(line, '\t'));
  const ByUnquoted delimiter = {by_spaces ? " \t" : absl::string_view(&by, 1)};
  for (const absl::string_view part : absl::StrSplit(line, delimiter)) {
    // Between spaces, a comma more likely separates.
    Cell cell = {
        .text = Trimmed(part),
        .allows_decimal_comma = by != ' ',
        .end = static_cast<size_t>(part.data() - line.data()) + part.size()};
    if (by_spaces && cell.is_empty()) continue;
    cell.is_quoted = cell.text.size() >= 2 && cell.text.front() == '"' &&
                     cell.text.back() == '"';
    if (cell.is_quoted) {
      cell.text = Trimmed(cell.text.substr(1, cell.text.size() - 2));
    }
    push_back(cell);
  }
  written = size();
  while (!empty() && back().is_empty()) pop_back();
}

Cells Cells::ByAnySeparator(absl::string_view line) {
  // Between tabs, "1 234" is not two numbers.
  static const Pattern kSpacedThousands(R"(.*\d \d{3}.*)");
  std::string candidates;
  for (const char& separator : kSeparators) {
    if (ByUnquoted{{&separator, 1}}.IsIn(separator == '\t' ? Trimmed(line)
                                                           : line))
      candidates += separator;
  }
  if (!candidates.starts_with('\t') || !kSpacedThousands.Matches(line))
    candidates += ' ';
  for (const size_t labels : {0, 1}) {
    for (const char separator : candidates) {
      if (Cells cells(line, separator); cells.are_numbers(labels)) return cells;
    }
  }
  return {line, candidates[0]};
}

int64_t Cells::numbers(size_t from) const {
  return CountFrom(*this, from, &Cell::is_number);
}

int64_t Cells::words(size_t from) const {
  return CountFrom(*this, from, &Cell::is_word);
}

int64_t Cells::filled(size_t from) const {
  return CountFrom(*this, from, std::not_fn(&Cell::is_empty));
}

}  // namespace tensorwell
