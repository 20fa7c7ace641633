// What stands above and beside the numbers of a table.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/io/bytes.h"

namespace tensorwell {

struct TableLayout {
  // What the first cell of each row is.
  enum FirstCell {
    kNumber,
    kLabel,      // Whatever it holds.
    kTextLabel,  // A name, or in quotes; a bare number there is an error.
    // A number, unless the column counts the rows: the table is then refused,
    // since its header suggests an index.
    kNumberOrIndex,
  };

  char separator = ' ';
  FirstCell first_cell = kNumber;
  int64_t last_heading = 0;  // The line of the last title or header, if any.
  // Whether an empty row above the numbers is a margin, not missing values.
  bool has_top_margin = false;
  size_t labelled_width = 0;  // Cells in a row, if the first is a label.
  bool has_total_column = false;
};

// Reads as far as the first row of numbers. Refuses a line above it that may be
// a damaged row.
absl::StatusOr<TableLayout> FindTableLayout(ByteSource& source);

// "e+03" for MATLAB's line "1.0e+03 *", which scales the numbers below it. The
// variable's name may stand before it: "A = 1.0e+03 *".
std::optional<std::string> ScaleExponent(absl::string_view line);

// MATLAB, Octave and R print a wide matrix as blocks of columns, each under a
// line such as "Columns 7 through 12" or "[,7] [,8]".
struct ColumnBlock {
  int64_t first = 0;  // Counted from 1.
  int64_t last = 0;
};

std::optional<ColumnBlock> ParseColumnBlock(absl::string_view line);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_TABLE_LAYOUT_H_
