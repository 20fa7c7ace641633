// Tensors from text. `dtype` is as for NumberCollector. What is ragged or
// ambiguous is refused with its line number.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// A matrix with a row on each line, as spreadsheets and programs save or print
// one.
absl::StatusOr<TensorReader> ReadTable(ByteSource& source, DType dtype);

// JSON, or an array as Python, NumPy, PyTorch or MATLAB prints it or takes it
// as a literal. A dtype that the text states counts if `dtype` is unspecified.
absl::StatusOr<TensorReader> ReadNestedLists(ByteSource& source, DType dtype);
bool StartsNestedLists(absl::string_view start);

inline constexpr absl::string_view kMatrixMarketBanner = "%%MatrixMarket";

// A sparse matrix is read as dense, in memory proportional to its entries.
absl::StatusOr<TensorReader> ReadMatrixMarket(ByteSource& source, DType dtype);
// However many % it starts with.
bool IsMatrixMarketBanner(absl::string_view line);

// The one variable of a file of Octave's `save -text`.
absl::StatusOr<TensorReader> ReadOctave(ByteSource& source, DType dtype);
// Whether `line` is the one that gives a variable's type.
bool IsOctaveType(absl::string_view line);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_
