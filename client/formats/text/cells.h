// Lines of text, and their cells.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_CELLS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_CELLS_H_

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "client/formats/text/cursor.h"

namespace tensorwell {

// Whether `text` starts with the mark of a comment (#, %, //) or of a Markdown
// code block. A spreadsheet's error, such as #N/A or #DIV/0!, is no comment.
bool StartsComment(absl::string_view text);

struct Line {
  // Takes the next line. False at the end of the text.
  bool Read(TextCursor& cursor);

  // Whether it holds nothing but separators, quotes and a comment.
  bool is_empty() const;

  int64_t number = 0;
  std::string text;
  std::string comment;  // With its mark. It is no part of `text`.
};

// A cell is empty, a number, a word, or else what may stand for a number: a
// mark for a missing one (NA, #DIV/0!, -) or one that is not read (5%, 1+2i).
struct Cell {
  bool is_number() const;
  bool is_word() const;
  bool is_total() const { return absl::EqualsIgnoreCase(text, "total"); }

  // `text`, with a point for a comma that could be a decimal one.
  std::string WithDecimalPoint() const;

  absl::string_view text;  // Without its quotes and padding.
  bool is_quoted = false;
  bool allows_decimal_comma = false;
  size_t end = 0;  // In the line.
};

// The cells of a line, up to the last that is not empty.
struct Cells : std::vector<Cell> {
  // ' ' stands for any run of spaces and tabs.
  Cells(absl::string_view line, char by);

  // Splits by the first of ; tab | , and spaces that leaves only numbers, or
  // else numbers after a label, or else by the first that the line has.
  explicit Cells(const Line& line);

  // How many of the cells from index `from` on are of each kind.
  size_t numbers(size_t from = 0) const;
  size_t words(size_t from = 0) const;
  size_t filled(size_t from = 0) const;

  bool are_numbers(size_t from = 0) const {
    return from < size() && numbers(from) == filled(from);
  }

  char separator = ' ';
  size_t written = 0;  // size(), and the empty cells at the end.
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_CELLS_H_
