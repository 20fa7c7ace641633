#include "core/base/text.h"

#include <charconv>
#include <cmath>
#include <iterator>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/printable.h"

namespace tensorwell {

std::string FormatDouble(double value) {
  if (std::isnan(value)) return "nan";
  char text[32];
  // Left to itself, to_chars writes 100000 as 1e+05.
  const bool plain = value == std::trunc(value) && std::abs(value) < 1e16;
  return {text, plain ? std::to_chars(text, std::end(text), value,
                                      std::chars_format::fixed)
                            .ptr
                      : std::to_chars(text, std::end(text), value).ptr};
}

std::string FormatInteger(absl::int128 value) {
  return absl::StrFormat("%d", value);
}

std::string Quote(absl::string_view text) {
  constexpr size_t kMaxBytes = 120;
  size_t kept = std::min(text.size(), kMaxBytes);
  // Never cuts inside a UTF-8 sequence.
  while (kept > 0 && kept < text.size() && (text[kept] & 0xC0) == 0x80) --kept;
  return absl::StrCat("\"",
                      Printable(absl::Utf8SafeCEscape(text.substr(0, kept))),
                      kept < text.size() ? "\"..." : "\"");
}

}  // namespace tensorwell
