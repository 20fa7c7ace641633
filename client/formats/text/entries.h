// The lines below a header that declares a matrix. Matrix Market and Octave's
// files differ only in how they word the header.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_ENTRIES_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_ENTRIES_H_

#include <string>

#include "client/formats/tensor.h"
#include "client/formats/text/cursor.h"

namespace tensorwell {

struct Declaration {
  // What each line holds.
  enum Layout {
    kRows,         // A row.
    kColumns,      // A value, column by column, or those of one triangle.
    kCoordinates,  // A row, a column and a value.
    kDiagonal,     // A value.
    kPermutation,  // The row of the 1 in a column.
  };

  int64_t line = 1;  // That gives the size.
  Layout layout = kRows;
  int64_t rows = -1;
  int64_t columns = -1;
  int64_t entries = 0;  // For kCoordinates.
  // Matrix Market's words, in lower case.
  std::string field;
  std::string symmetry = "general";
};

// A sparse matrix is read as dense, in memory proportional to its entries.
// Those at the same place add up, in the order that they come.
absl::StatusOr<TensorReader> ReadEntries(const TextCursor& text,
                                         const Declaration& matrix,
                                         DType dtype);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_ENTRIES_H_
