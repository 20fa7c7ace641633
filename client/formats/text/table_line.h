// The lines of a table, and their cells.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LINE_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LINE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "client/formats/text/cursor.h"

namespace tensorwell {

struct TableLine {
  absl::string_view without_comment() const {
    return absl::string_view(text).substr(0, comment);
  }

  // Whether it holds nothing but separators, quotes and a comment.
  bool is_empty() const;

  int64_t number = 0;
  std::string text;
  size_t comment = std::string::npos;  // Where it starts.
};

// False at the end of the text.
bool ReadTableLine(TextCursor& cursor, TableLine& line);

struct Cell {
  // A number, perhaps with a decimal comma.
  bool is_number() const;

  // Whether it is text. It is not if it is empty, a number, a mark for a
  // missing number (NA, #DIV/0!, -) or a number that is not read (5%, 1+2i).
  bool is_name() const;

  // `text`, with a point for a comma that could be a decimal one.
  std::string WithDecimalPoint() const;

  absl::string_view text;  // Without its quotes and padding.
  bool is_quoted = false;
  bool allows_decimal_comma = false;
  size_t end = 0;  // In the line.
};

// A line, split by one separator. ' ' stands for any run of spaces and tabs.
struct Cells : std::vector<Cell> {
  Cells(absl::string_view line, char by);

  // How many cells are numbers, names, and anything but empty.
  int64_t numbers() const;
  int64_t names() const;
  int64_t filled() const;

  bool all_numbers() const { return !empty() && numbers() == filled(); }

  char separator;
  size_t written = 0;  // size(), and the empty cells at the end that it omits.
};

// Splits by the first of ; tab | , and spaces that leaves only numbers, or else
// by the first that the line has.
Cells SplitByAnySeparator(absl::string_view line);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LINE_H_
