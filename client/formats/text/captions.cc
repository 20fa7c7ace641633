#include "client/formats/text/captions.h"

#include "client/formats/text/pattern.h"
#include "core/base/text.h"

namespace tensorwell {

absl::StatusOr<Caption> ParseCaption(const TableLine& line) {
  static const Pattern kScale(
      R"((?:\s*[a-z][\w.]*\s*=)?\s*1\.0+(e[-+]\d{1,3})\s*\*\s*)");
  static const Pattern kFactor(R"(.*\d(\.\d*|[de][-+]?\d+)\s*\*\s*)");
  static const Pattern kSeveral(
      R"(\s*(?:Columns |\[,)(\d{1,9})(?: through | and |\](?:\s+\[,\d+\])*\s+\[,)(\d{1,9})[:\]]?\s*)");
  static const Pattern kOne(R"(\s*(?:Column |\[,)(\d{1,9})[:\]]?\s*)");
  Caption caption;
  // Spares the rows of a large table four matches each.
  if (line.text.find_first_of("C[*") == line.text.npos ||
      kScale.Matches(line.text, &caption.exponent))
    return caption;
  if (kFactor.Matches(line.text)) {
    return InvalidAt(line.number, Quote(line.text),
                     " may scale the numbers below it; write the factor as "
                     "in \"1.0e+03 *\", or start a title with #");
  }
  ColumnBlock block;
  if (kSeveral.Matches(line.text, &block.first, &block.last))
    caption.block = block;
  if (kOne.Matches(line.text, &block.first))
    caption.block = {block.first, block.first};
  return caption;
}

}  // namespace tensorwell
