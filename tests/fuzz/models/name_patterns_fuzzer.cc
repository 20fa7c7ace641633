// The first line is a name and the others are patterns. One that is the name
// itself, or "*", always matches.
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/plan/name_patterns.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::vector<absl::string_view> lines = absl::StrSplit(
      absl::string_view(reinterpret_cast<const char*>(data), size), '\n');
  const absl::string_view name = lines.front();
  tensorwell::FirstMatches(absl::MakeSpan(lines).subspan(1), {name})
      .IgnoreError();
  const bool literal = name.find_first_of("*?") == absl::string_view::npos;
  if (!tensorwell::FirstMatches({literal ? name : "*"}, {name}).ok())
    std::abort();
  return 0;
}
