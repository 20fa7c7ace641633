#include "client/formats/text/codecs.h"

#include <algorithm>

#include "client/formats/text/cells.h"
#include "client/formats/text/pattern.h"
#include "client/formats/text/readers.h"

namespace tensorwell {
namespace {

bool HasEmptyAxis(ShapeView shape) { return std::ranges::count(shape, 0) > 0; }

absl::StatusOr<TensorReader> ReadAnyText(TextCursor& text, DType dtype) {
  if (StartsAsNestedLists(text.Ahead())) return ReadNestedLists(text, dtype);
  TextCursor scout = text;
  for (Line line; line.Read(scout);) {
    if (IsDeclaration(line.text + line.comment))
      return ReadDeclaredMatrix(text, dtype);
    if (!line.is_empty()) break;
  }
  return ReadTable(text, dtype);
}

absl::StatusOr<TensorReader> ReadWith(auto read, ByteSource& source,
                                      DType dtype) {
  TextCursor text(source);
  absl::StatusOr<TensorReader> tensor = read(text, dtype);
  TW_RETURN_IF_ERROR(text.status());
  return tensor;
}

}  // namespace

bool StartsAsMatrixMarket(absl::string_view start) {
  static const Pattern kBanner(R"((\xEF\xBB\xBF)?\s*%%MatrixMarket)");
  return kBanner.Prefix(start) > 0;
}

absl::StatusOr<TensorReader> ReadTableFile(const SharedSource& source,
                                           const ReadHints& hints) {
  static const Pattern kBlank(R"((\xEF\xBB\xBF)?\s*)");
  if (hints.dtype != v1::DTYPE_UNSPECIFIED && hints.shape &&
      HasEmptyAxis(*hints.shape) && source->size() <= kStreamChunkBytes &&
      kBlank.Matches(source->ReadStart(source->size()).value_or("?"))) {
    return TensorReader::Create({"", hints.dtype, *hints.shape},
                                MemorySource(""));
  }
  return ReadWith(ReadAnyText, *source, hints.dtype);
}

absl::StatusOr<TensorReader> ReadNestedListsFile(const SharedSource& source,
                                                 const ReadHints& hints) {
  return ReadWith(ReadNestedLists, *source, hints.dtype);
}

absl::StatusOr<TensorReader> ReadMatrixMarketFile(const SharedSource& source,
                                                  const ReadHints& hints) {
  return ReadWith(ReadDeclaredMatrix, *source, hints.dtype);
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
