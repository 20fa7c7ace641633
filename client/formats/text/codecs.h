// The text formats as rows of the table in format.h, which says what each kind
// of function is for.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_CODECS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_CODECS_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/formats/tensor.h"

namespace tensorwell {

bool StartsAsNestedLists(absl::string_view start);
bool StartsAsMatrixMarket(absl::string_view start);

// Text that shows itself to be nested lists, Matrix Market or a file of
// Octave's is read as that. A blank file is the table of an empty tensor, if
// the hints describe one.
absl::StatusOr<TensorReader> ReadTableFile(const SharedSource& source,
                                           const ReadHints& hints);
absl::StatusOr<TensorReader> ReadNestedListsFile(const SharedSource& source,
                                                 const ReadHints& hints);
absl::StatusOr<TensorReader> ReadMatrixMarketFile(const SharedSource& source,
                                                  const ReadHints& hints);

// [2, 3, 4] becomes [6, 4], and a vector a column.
Shape ShapeInTable(ShapeView shape);
// Nothing shows the axes after an empty one: [2, 0, 3] becomes [2, 0].
Shape ShapeInNestedLists(ShapeView shape);
// Every empty tensor is printed as "[]".
Shape ShapeInPrint(ShapeView shape);
Shape ShapeInMatrixMarket(ShapeView shape);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_CODECS_H_
