// Finds the block of numbers in a table. What lies above it must be plainly
// words, and so must what lies to its left, unless the header leaves that
// column without a name. All else is refused with its line.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_

#include <optional>
#include <string>

#include "client/formats/text/cells.h"

namespace tensorwell {

struct TableLayout {
  char separator = ' ';
  int64_t first_row = 0;     // Its line.
  int64_t last_heading = 0;  // The line of the last title or header, if any.
  size_t first_column = 0;   // Before it is a label, or an empty margin.
  size_t named_columns = 0;
  bool has_labels = false;
  bool has_total_column = false;
  // Whether an empty row above the numbers is a margin, not missing values.
  bool has_top_margin = false;
  // "e+03" for "1.0e+03 *", which scales every number.
  std::string exponent = {};
};

// Reads only as far as the first rows.
absl::StatusOr<TableLayout> FindTableLayout(TextCursor text);

// MATLAB, Octave and R print a wide matrix in blocks of columns, each under a
// caption such as "Columns 7 through 12" or "[,7] [,8]".
struct ColumnBlock {
  int64_t first = 0;  // Counted from 1.
  int64_t last = 0;
};

std::optional<ColumnBlock> ParseCaption(const Line& line);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
