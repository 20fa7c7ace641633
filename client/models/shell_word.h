#ifndef TENSORWELL_CLIENT_MODELS_SHELL_WORD_H_
#define TENSORWELL_CLIENT_MODELS_SHELL_WORD_H_

#include <string>

#include "absl/strings/string_view.h"

namespace tensorwell {

// `text` in quotes, so that a shell reads it back as one word and runs nothing
// of it: for advice that holds a name from a file. The result is printable
// ASCII.
std::string ShellWord(absl::string_view text);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_SHELL_WORD_H_
