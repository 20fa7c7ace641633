// Tensors from text. `dtype` is as for NumberCollector. What is ragged or
// ambiguous is refused with its line number. The caller checks the cursor.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_

#include "client/formats/tensor.h"
#include "client/formats/text/cursor.h"

namespace tensorwell {

// A matrix with a row on each line, as spreadsheets and programs save or print
// one.
absl::StatusOr<TensorReader> ReadTable(TextCursor& text, DType dtype);

// JSON, or an array as Python, NumPy, PyTorch or MATLAB prints it or takes it
// as a literal. A dtype that the text states counts if `dtype` is unspecified.
absl::StatusOr<TensorReader> ReadNestedLists(TextCursor& text, DType dtype);

// A matrix whose header declares what follows: Matrix Market, or the one
// variable of a file of Octave's `save -text`.
absl::StatusOr<TensorReader> ReadDeclaredMatrix(TextCursor& text, DType dtype);

// Whether `line` is the one of such a header that gives the kind of matrix. It
// looks like a comment, and the lines below it would pass for a table.
bool IsDeclaration(absl::string_view line);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_
