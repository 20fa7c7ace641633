// Finds the block of numbers in a table. What lies above it must be plainly
// words, and so must what lies to its left, unless the header leaves that
// column without a name. All else is refused with its line.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "client/io/bytes.h"

namespace tensorwell {

struct TableLayout {
  char separator = ' ';
  int64_t last_heading = 0;  // The line of the last title or header, if any.
  bool has_labels = false;   // In the first column.
  size_t named_columns = 0;  // Beside the labels.
  bool has_total_column = false;
  // Whether an empty row above the numbers is a margin, not missing values.
  bool has_top_margin = false;
};

// Reads only as far as the first rows.
absl::StatusOr<TableLayout> FindTableLayout(ByteSource& source);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
