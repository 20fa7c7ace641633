#include "core/base/printable.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace tensorwell {
namespace {

struct CodePointRange {
  uint32_t first;
  uint32_t last;
};

// The categories Cc, Cf, Zl and Zp of Unicode 15.
constexpr CodePointRange kUnprintable[] = {
    {0x0, 0x1F},        {0x7F, 0x9F},       {0xAD, 0xAD},
    {0x600, 0x605},     {0x61C, 0x61C},     {0x6DD, 0x6DD},
    {0x70F, 0x70F},     {0x890, 0x891},     {0x8E2, 0x8E2},
    {0x180E, 0x180E},   {0x200B, 0x200F},   {0x2028, 0x202E},
    {0x2060, 0x2064},   {0x2066, 0x206F},   {0xFEFF, 0xFEFF},
    {0xFFF9, 0xFFFB},   {0x110BD, 0x110BD}, {0x110CD, 0x110CD},
    {0x13430, 0x1343F}, {0x1BCA0, 0x1BCA3}, {0x1D173, 0x1D17A},
    {0xE0001, 0xE0001}, {0xE0020, 0xE007F}};

struct Character {
  uint32_t code_point;
  size_t size;  // In bytes.
};

// The character that `text` starts with, if that is valid UTF-8.
std::optional<Character> FirstCharacter(absl::string_view text) {
  constexpr uint32_t kLeastOfSize[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  const size_t size = std::countl_one(lead);
  if (size == 0) return Character{lead, 1};
  if (size == 1 || size > 4 || size > text.size()) return std::nullopt;
  uint32_t code_point = lead & (0x7F >> size);
  for (const char next : text.substr(1, size - 1)) {
    if ((next & 0xC0) != 0x80) return std::nullopt;
    code_point = code_point << 6 | (next & 0x3F);
  }
  const bool is_surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
  if (code_point < kLeastOfSize[size] || code_point > 0x10FFFF ||
      is_surrogate) {
    return std::nullopt;
  }
  return Character{code_point, size};
}

bool IsPrintable(uint32_t code_point) {
  const auto* range = std::ranges::lower_bound(kUnprintable, code_point, {},
                                               &CodePointRange::last);
  return range == std::end(kUnprintable) || code_point < range->first;
}

std::string JsonEscape(uint32_t code_point) {
  if (code_point == '\n') return "\\n";
  if (code_point == '\r') return "\\r";
  if (code_point == '\t') return "\\t";
  if (code_point < 0x10000) return absl::StrFormat("\\u%04x", code_point);
  const uint32_t offset = code_point - 0x10000;  // Into UTF-16's surrogates.
  return JsonEscape(0xD800 + (offset >> 10)) +
         JsonEscape(0xDC00 + (offset & 0x3FF));
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::optional<Character> character = FirstCharacter(text);
    const absl::string_view bytes =
        text.substr(0, character ? character->size : 1);
    if (!character) {
      shown += absl::CHexEscape(bytes);
    } else if (IsPrintable(character->code_point)) {
      shown.append(bytes.data(), bytes.size());
    } else {
      shown += JsonEscape(character->code_point);
    }
    text.remove_prefix(bytes.size());
  }
  return shown;
}

std::string PrintableLines(absl::string_view text) {
  return absl::StrJoin(absl::StrSplit(text, '\n'), "\n",
                       [](std::string* out, absl::string_view line) {
                         *out += Printable(line);
                       });
}

}  // namespace tensorwell
