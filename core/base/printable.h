// The one rule for showing users' text on a terminal or in a log.
#ifndef TENSORWELL_CORE_BASE_PRINTABLE_H_
#define TENSORWELL_CORE_BASE_PRINTABLE_H_

#include <string>

#include "absl/strings/string_view.h"

namespace tensorwell {

// `text` as one line that cannot steer a terminal, or reorder or hide what is
// shown. Control, format and line-separating characters (Unicode's categories
// Cc, Cf, Zl and Zp) become JSON's escapes, such as \n and \u202e, so JSON on
// one line keeps its value. A byte that is not UTF-8 becomes \xff or the like.
std::string Printable(absl::string_view text);

// The same, but line feeds stay: for a report, or JSON on several lines.
std::string PrintableLines(absl::string_view text);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_PRINTABLE_H_
