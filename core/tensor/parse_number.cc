#include "core/tensor/parse_number.h"

#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell {
namespace {

std::optional<uint64_t> ReadDigits(absl::string_view digits, int base) {
  uint64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

// The value of a well-formed number without a sign, if uint64 holds it exactly.
std::optional<uint64_t> WholeMagnitude(absl::string_view text) {
  using Halves = std::pair<absl::string_view, absl::string_view>;
  if (absl::ConsumePrefix(&text, "0x")) return ReadDigits(text, 16);
  const Halves number = absl::StrSplit(text, 'e');
  const Halves mantissa = absl::StrSplit(number.first, '.');
  int exponent = 0;
  if (!number.second.empty() && !absl::SimpleAtoi(number.second, &exponent)) {
    return std::nullopt;
  }
  std::string digits = absl::StrCat("0", mantissa.first, mantissa.second);
  int64_t zeros = exponent - static_cast<int64_t>(mantissa.second.size());
  for (; zeros < 0 && digits.size() > 1 && digits.back() == '0'; ++zeros) {
    digits.pop_back();
  }
  if (zeros < 0 || zeros > std::numeric_limits<uint64_t>::digits10) {
    return std::nullopt;
  }
  return ReadDigits(digits.append(zeros, '0'), 10);
}

template <typename Integer>
absl::StatusOr<Integer> ParseInteger(absl::string_view text) {
  using Limits = std::numeric_limits<Integer>;
  TW_ASSIGN_OR_RETURN(const Number number, ParseNumber(text));
  const std::optional<absl::int128>& whole = number.exact();
  if (whole && *whole >= Limits::min() && *whole <= Limits::max()) {
    return static_cast<Integer>(*whole);
  }
  return Invalid(Quote(text), " is not a whole number from ", Limits::min(),
                 " to ", Limits::max());
}

}  // namespace

absl::StatusOr<Number> ParseNumber(absl::string_view text) {
  const std::string plain = absl::AsciiStrToLower(
      absl::StrReplaceAll(absl::StripAsciiWhitespace(text), {{"_", ""}}));
  double real = 0;
  if (!absl::SimpleAtod(plain, &real)) {
    return Invalid(Quote(text), " is not a number such as 3, -0.5 or 1e6");
  }
  if (std::isinf(real) && !absl::StrContains(plain, "inf")) {
    return Invalid(Quote(text), " is too large for float64");
  }
  absl::string_view digits = plain;
  const bool negative = absl::ConsumePrefix(&digits, "-");
  absl::ConsumePrefix(&digits, "+");
  const std::optional<uint64_t> magnitude = WholeMagnitude(digits);
  if (magnitude && !negative) return Number::Exact(*magnitude);
  // No integer holds the sign of -0.
  if (magnitude && *magnitude > 0 && *magnitude <= uint64_t{1} << 63) {
    return Number::Exact(-absl::int128{*magnitude});
  }
  return Number::Plain(real);
}

absl::StatusOr<int64_t> ParseInt64(absl::string_view text) {
  return ParseInteger<int64_t>(text);
}

absl::StatusOr<uint64_t> ParseUint64(absl::string_view text) {
  return ParseInteger<uint64_t>(text);
}

}  // namespace tensorwell
