// Numbers and users' text as they appear in messages.
#ifndef TENSORWELL_CORE_BASE_TEXT_H_
#define TENSORWELL_CORE_BASE_TEXT_H_

#include <string>

#include "absl/numeric/int128.h"
#include "absl/strings/string_view.h"

namespace tensorwell {

// The shortest text that reads back as `value`; "nan", "inf" or "-inf".
std::string FormatDouble(double value);

std::string FormatInteger(absl::int128 value);

// `text` in double quotes, with control characters escaped and anything past
// 120 bytes cut, so that it is safe in a log line or a status.
std::string Quote(absl::string_view text);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_BASE_TEXT_H_
