#include "client/formats/text/dialects.h"

#include <string>

#include "absl/strings/ascii.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/readers.h"

namespace tensorwell {

absl::StatusOr<TensorReader> ReadTable(ByteSource& source, DType dtype) {
  TextCursor cursor(source);
  if (StartsNestedLists(cursor.Ahead())) return ReadNestedLists(source, dtype);
  // Two formats declare themselves in what looks like a comment. Their lines
  // would pass for the rows of a table.
  for (std::string line; cursor.ReadLine(line);) {
    if (IsMatrixMarketBanner(line)) return ReadMatrixMarket(source, dtype);
    if (IsOctaveType(line)) return ReadOctave(source, dtype);
    const absl::string_view text = absl::StripAsciiWhitespace(line);
    if (!text.empty() && !StartsComment(text)) break;
  }
  return ReadRows(source, dtype);
}

}  // namespace tensorwell
