// Regular expressions, for the lines and words that other programs write.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_PATTERN_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_PATTERN_H_

#include <re2/re2.h>

#include <string>

#include "absl/strings/string_view.h"

namespace tensorwell {

// In RE2's syntax. It ignores letter case, and matches bytes, so that text in
// any encoding can match. `groups` point to strings or integers.
class Pattern {
 public:
  explicit Pattern(const std::string& expression)
      : compiled_("(?i)" + expression, RE2::Latin1) {}

  // Whether all of `text` matches.
  bool Matches(absl::string_view text, auto*... groups) const {
    return RE2::FullMatch({text.data(), text.size()}, compiled_, groups...);
  }

  // Removes a match from the start of `text`, if there is one.
  bool Consume(absl::string_view& text, auto*... groups) const {
    re2::StringPiece rest(text.data(), text.size());
    const bool found = RE2::Consume(&rest, compiled_, groups...);
    text = {rest.data(), rest.size()};
    return found;
  }

  // The length of such a match, or else 0.
  size_t Prefix(absl::string_view text, auto*... groups) const {
    const size_t size = text.size();
    Consume(text, groups...);
    return size - text.size();
  }

 private:
  RE2 compiled_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_PATTERN_H_
