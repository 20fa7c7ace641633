#include "client/formats/text/codecs.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/readers.h"
#include "core/base/status.h"

namespace tensorwell {
namespace {

absl::string_view FromFirstWord(absl::string_view text) {
  return absl::StripLeadingAsciiWhitespace(
      absl::StripPrefix(text, kByteOrderMark));
}

bool HasEmptyAxis(ShapeView shape) { return std::ranges::count(shape, 0) > 0; }

}  // namespace

bool StartsAsNestedLists(absl::string_view start) {
  return StartsNestedLists(FromFirstWord(start));
}

bool StartsAsMatrixMarket(absl::string_view start) {
  return absl::StartsWithIgnoreCase(FromFirstWord(start), kMatrixMarketBanner);
}

absl::StatusOr<TensorReader> ReadTableFile(const SharedSource& source,
                                           const ReadHints& hints) {
  if (hints.dtype != v1::DTYPE_UNSPECIFIED && hints.shape &&
      HasEmptyAxis(*hints.shape) && source->size() <= kStreamChunkBytes) {
    TW_ASSIGN_OR_RETURN(const std::string text,
                        source->ReadStart(source->size()));
    if (FromFirstWord(text).empty()) {
      return TensorReader::Create({"", hints.dtype, *hints.shape},
                                  MemorySource(""));
    }
  }
  TextCursor cursor(*source);
  if (StartsNestedLists(cursor.Ahead()))
    return ReadNestedLists(*source, hints.dtype);
  // Two formats declare themselves in what looks like a comment. Their lines
  // would pass for the rows of a table.
  for (std::string line; cursor.ReadLine(line);) {
    if (IsMatrixMarketBanner(line))
      return ReadMatrixMarket(*source, hints.dtype);
    if (IsOctaveType(line)) return ReadOctave(*source, hints.dtype);
    const absl::string_view text = absl::StripAsciiWhitespace(line);
    if (!text.empty() && !StartsComment(text)) break;
  }
  return ReadTable(*source, hints.dtype);
}

absl::StatusOr<TensorReader> ReadNestedListsFile(const SharedSource& source,
                                                 const ReadHints& hints) {
  return ReadNestedLists(*source, hints.dtype);
}

absl::StatusOr<TensorReader> ReadMatrixMarketFile(const SharedSource& source,
                                                  const ReadHints& hints) {
  return ReadMatrixMarket(*source, hints.dtype);
}

Shape ShapeInTable(ShapeView shape) {
  const int64_t columns = shape.size() < 2 ? 1 : shape.back();
  return {columns == 0 ? 0 : *ElementCount(shape) / columns, columns};
}

Shape ShapeInNestedLists(ShapeView shape) {
  const auto* empty = std::ranges::find(shape, 0);
  return {shape.begin(), empty == shape.end() ? empty : empty + 1};
}

Shape ShapeInPrint(ShapeView shape) {
  return HasEmptyAxis(shape) ? Shape{0} : Shape(shape.begin(), shape.end());
}

Shape ShapeInMatrixMarket(ShapeView shape) {
  return {shape.begin(), shape.end()};
}

}  // namespace tensorwell
