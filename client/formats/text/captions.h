// The lines by which MATLAB, Octave and R say how to read the numbers below.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_CAPTIONS_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_CAPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/text/cells.h"

namespace tensorwell {

// A wide matrix is printed in blocks of columns, each under a line such as
// "Columns 7 through 12" or "[,7] [,8]".
struct ColumnBlock {
  int64_t width() const { return last - first + 1; }

  int64_t first = 0;  // Counted from 1.
  int64_t last = 0;
};

struct Caption {
  bool empty() const { return exponent.empty() && !block; }

  std::string exponent;  // "e+03" for "1.0e+03 *", which scales every number.
  std::optional<ColumnBlock> block;
};

// Empty for any other line. Refuses one that may be a factor of another form.
absl::StatusOr<Caption> ParseCaption(const TableLine& line);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_CAPTIONS_H_
