// Regular expressions, for the lines and words that other programs write.
#ifndef TENSORWELL_CLIENT_FORMATS_TEXT_PATTERN_H_
#define TENSORWELL_CLIENT_FORMATS_TEXT_PATTERN_H_

#include <re2/re2.h>

#include <string>

#include "absl/strings/string_view.h"

namespace tensorwell {

// In RE2's syntax. It ignores letter case, and matches bytes, so that text in
// any encoding can match.
class Pattern {
 public:
  explicit Pattern(const std::string& expression)
      : compiled_(expression, Options()) {}

  // Whether all of `text` matches. `groups` point to strings or integers.
  template <typename... Groups>
  bool Matches(absl::string_view text, Groups*... groups) const {
    return RE2::FullMatch({text.data(), text.size()}, compiled_, groups...);
  }

  // Removes a match from the start of `text`, if there is one.
  bool Consume(absl::string_view& text) const {
    re2::StringPiece rest(text.data(), text.size());
    const bool found = RE2::Consume(&rest, compiled_);
    text = {rest.data(), rest.size()};
    return found;
  }

 private:
  static RE2::Options Options() {
    RE2::Options options(RE2::Latin1);
    options.set_case_sensitive(false);
    return options;
  }

  RE2 compiled_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_TEXT_PATTERN_H_
