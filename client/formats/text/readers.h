// Tensors from text. `dtype` is as for NumberCollector. What is ragged or
// ambiguous is refused with its line number.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

inline constexpr absl::string_view kMatrixMarketBanner = "%%MatrixMarket";

// A matrix with a row on each line, as spreadsheets and programs save or print
// one. Text that shows itself to be nested lists, Matrix Market or a file of
// Octave's is read as that.
absl::StatusOr<TensorReader> ReadTable(ByteSource& source, DType dtype);

// JSON, or an array as Python, NumPy, PyTorch or MATLAB prints it or takes it
// as a literal. A dtype that the text states counts if `dtype` is unspecified.
absl::StatusOr<TensorReader> ReadNestedLists(ByteSource& source, DType dtype);

// A sparse matrix is read as dense, in memory proportional to its entries.
absl::StatusOr<TensorReader> ReadMatrixMarket(ByteSource& source, DType dtype);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_READERS_H_
