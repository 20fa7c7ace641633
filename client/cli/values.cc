#include "client/cli/values.h"

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::cli {

absl::StatusOr<std::vector<absl::string_view>> SplitList(
    absl::string_view text) {
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  for (const absl::string_view brackets : {"[]", "()"}) {
    if (rest.size() >= 2 && rest.front() == brackets.front() &&
        rest.back() == brackets.back()) {
      rest = absl::StripAsciiWhitespace(rest.substr(1, rest.size() - 2));
    }
  }
  if (!absl::StrContains(rest, ',')) {
    return std::vector<absl::string_view>(
        absl::StrSplit(rest, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()));
  }
  std::vector<absl::string_view> items =
      absl::StrSplit(absl::StripSuffix(rest, ","), ',');
  for (absl::string_view& item : items) {
    item = absl::StripAsciiWhitespace(item);
    if (item.empty()) return Invalid(Quote(text), " has an empty item");
  }
  return items;
}

absl::StatusOr<Shape> ParseShape(absl::string_view text) {
  const std::string list =
      absl::StrReplaceAll(text, {{"x", ","}, {"X", ","}, {"×", ","}});
  TW_ASSIGN_OR_RETURN(const auto items, SplitList(list));
  Shape shape;
  for (const absl::string_view item : items) {
    if (item.size() > 1 && item[0] == '0') {
      return Invalid(Quote(text), " has an extent with a leading zero; commas ",
                     "separate axes, so write a thousand as 1000 or 1e3");
    }
    TW_ASSIGN_OR_RETURN(shape.emplace_back(), ParseInt64(item));
  }
  return shape;
}

}  // namespace tensorwell::cli
