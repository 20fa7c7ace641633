// How the lines of a table are split, and where its numbers begin.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/text/cursor.h"

namespace tensorwell {

struct TableLine {
  int64_t number = 0;
  std::string text;             // Without its comment.
  bool may_be_comment = false;  // A row whose label starts as a comment does.
};

// The cells of a line, without their quotes and padding, up to the last that is
// not empty. The separator ' ' stands for any run of spaces and tabs.
std::vector<absl::string_view> SplitCells(absl::string_view line,
                                          char separator);

// `cell`, with a point for a comma that could be a decimal one.
std::string WithDecimalPoint(absl::string_view cell);

struct TableLayout {
  char separator = ' ';
  size_t labelled_width = 0;  // Cells in a row, if the first is its label.
  std::vector<TableLine> first_rows;  // Of numbers; read on the way.
};

// Reads past the title and header rows. Refuses one that may be a damaged row
// of numbers.
absl::StatusOr<TableLayout> ReadTableLayout(TextCursor& cursor);

// Reads the next line that holds more than separators and a comment.
bool ReadTableLine(TextCursor& cursor, const TableLayout& layout,
                   TableLine& line);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
