#include "client/models/shell_word.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace tensorwell {

std::string ShellWord(absl::string_view text) {
  if (!std::ranges::all_of(text, absl::ascii_isprint)) {
    // A shell without $'...' sees plain single quotes, and none between them.
    std::string escaped;
    for (const unsigned char c : text) {
      escaped += absl::ascii_isprint(c) && c != '\'' && c != '\\'
                     ? std::string(1, static_cast<char>(c))
                     : absl::StrFormat("\\%03o", c);
    }
    return absl::StrCat("$'", escaped, "'");
  }
  if (text.find_first_of("$`\\\"!") == absl::string_view::npos)
    return absl::StrCat("\"", text, "\"");
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "'\\''"}}), "'");
}

}  // namespace tensorwell
