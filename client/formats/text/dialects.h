// The kinds of text that ReadTable tells apart, and their readers.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_DIALECTS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_DIALECTS_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// However many % it starts with.
bool IsMatrixMarketBanner(absl::string_view line);

// Whether a text that begins with `start` is for ReadNestedLists.
bool StartsNestedLists(absl::string_view start);

// Whether `line` is the one by which Octave's `save` gives a variable's type.
bool IsOctaveType(absl::string_view line);

// The one variable of such a file.
absl::StatusOr<TensorReader> ReadOctave(ByteSource& source, DType dtype);

// A matrix with a row on each line.
absl::StatusOr<TensorReader> ReadRows(ByteSource& source, DType dtype);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_DIALECTS_H_
