#include "client/formats/text/cells.h"

#include <algorithm>

#include "absl/strings/ascii.h"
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

// The place of the first of `wanted` outside double quotes, or else the end.
size_t FindUnquoted(absl::string_view text, absl::string_view wanted,
                    size_t at = 0) {
  for (bool quoted = false; at < text.size(); ++at) {
    if (text[at] == '"') quoted = !quoted;
    for (const char c : wanted) {
      if (c == text[at] && !quoted) return at;
    }
  }
  return at;
}

// A comment takes a whole line, or starts with # after a space. That does not
// hold inside a label, as in "run #1,2,7".
size_t CommentStart(absl::string_view line) {
  if (StartsComment(Trimmed(line))) return 0;
  if (!absl::StrContains(line, '#')) return line.size();
  const size_t at = std::min(line.find(" #"), line.find("\t#"));
  if (at == line.npos || !StartsComment(line.substr(at + 1)))
    return line.size();
  const size_t label_end = FindUnquoted(line, kSeparators);
  const bool is_in_label = at < label_end && label_end < line.size() &&
                           !Cells(line.substr(0, at), ' ').are_numbers();
  return is_in_label ? line.size() : at;
}

size_t CountFrom(const Cells& cells, size_t from, auto has_kind) {
  return std::ranges::count_if(
      absl::MakeSpan(cells).subspan(std::min(from, cells.size())), has_kind);
}

}  // namespace

bool StartsComment(absl::string_view text) {
  // In any language, an error is #N/A or the like, or capitals that end in ! or
  // ?. A cell that was too narrow for its number is saved as ####.
  static const Pattern kSpreadsheetError(
      R"((?-i)#(N/?[A-Z]|[^a-z\s,;|#]+[!?])([\s,;|]|$)|#{3,}[,;]+[^,;\s])");
  if (absl::StartsWith(text, "#")) return kSpreadsheetError.Prefix(text) == 0;
  return absl::StartsWith(text, "%") || absl::StartsWith(text, "//") ||
         absl::StartsWith(text, "```");
}

bool Line::Read(TextCursor& cursor) {
  number = cursor.line();
  if (!cursor.ReadLine(text)) return false;
  comment.assign(text, CommentStart(text));
  text.resize(text.size() - comment.size());
  return true;
}

bool Line::is_empty() const {
  // The last character is the end-of-file mark of DOS.
  return std::ranges::all_of(Trimmed(text), [](char c) {
    return absl::StrContains(" \t,;|\"\x1A", c);
  });
}

bool Cell::is_number() const {
  return KindOfNumber(WithDecimalPoint()) != NumberKind::kNone;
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
  const absl::string_view ends = by_spaces ? " \t" : absl::string_view(&by, 1);
  reserve(4);  // All that an entry of a sparse matrix needs.
  for (size_t start = 0, end = 0; start <= line.size(); start = end + 1) {
    end = FindUnquoted(line, ends, start);
    absl::string_view text = Trimmed(line.substr(start, end - start));
    if (by_spaces && text.empty()) continue;
    const bool is_quoted =
        text.size() > 1 && text.front() == '"' && text.back() == '"';
    if (is_quoted) text = Trimmed(text.substr(1, text.size() - 2));
    // Between spaces, a comma more likely separates.
    push_back({text, is_quoted, /*allows_decimal_comma=*/by != ' ', end});
  }
  written = size();
  while (!empty() && back().text.empty()) pop_back();
}

Cells::Cells(const Line& line) {
  // Between tabs, "1 234" is not two numbers.
  static const Pattern kSpacedThousands(R"(.*\d \d{3}.*)");
  const absl::string_view inside = Trimmed(line.text);
  std::string candidates;
  for (const char& by : kSeparators) {
    if (FindUnquoted(inside, {&by, 1}) < inside.size()) candidates += by;
  }
  if (!candidates.starts_with('\t') || !kSpacedThousands.Matches(inside))
    candidates += ' ';
  for (const size_t labels : {0, 1}) {
    for (const char by : candidates) {
      *this = Cells(line.text, by);
      if (are_numbers(labels)) return;
    }
  }
  *this = Cells(line.text, candidates[0]);
}

size_t Cells::numbers(size_t from) const {
  return CountFrom(*this, from, &Cell::is_number);
}

size_t Cells::words(size_t from) const {
  return CountFrom(*this, from, &Cell::is_word);
}

size_t Cells::filled(size_t from) const {
  return CountFrom(*this, from, [](auto& cell) { return !cell.text.empty(); });
}

}  // namespace tensorwell
