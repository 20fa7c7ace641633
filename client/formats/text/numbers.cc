#include "client/formats/text/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/pattern.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kUnicodeMinus = "\xE2\x88\x92";
constexpr double kFirstInexactInteger = 0x1p53;

struct Literal {
  enum Kind { kBool, kInteger, kReal };

  Kind kind = kReal;
  bool negative = false;
  std::string digits;    // All after the sign.
  double magnitude = 0;  // Rounded.
  bool in_range = true;  // Of float64.
};

// Fortran writes D for E, and no letter before an exponent of 3 digits.
bool RespellFortranExponent(std::string& digits, size_t mantissa_size) {
  static const Pattern kBareExponent(R"(\d?\.\d+[-+][1-9]\d\d)");
  if (absl::ascii_tolower(digits[mantissa_size]) == 'd') {
    digits[mantissa_size] = 'e';
    return true;
  }
  if (!kBareExponent.Matches(digits)) return false;
  digits.insert(mantissa_size, "e");
  return true;
}

// Sets the magnitude from the digits. Returns how many of them that took.
size_t ReadMagnitude(Literal& literal) {
  const char* start = literal.digits.data();
  const auto [stop, error] =
      std::from_chars(start, start + literal.digits.size(), literal.magnitude);
  literal.in_range = error == std::errc();
  return stop - start;
}

std::optional<Literal> Parse(absl::string_view text) {
  Literal literal;
  const bool is_true = absl::EqualsIgnoreCase(text, "true");
  if (is_true || absl::EqualsIgnoreCase(text, "false")) {
    text = is_true ? "1" : "0";
    literal.kind = Literal::kBool;
  }
  literal.negative = absl::ConsumePrefix(&text, "-") ||
                     absl::ConsumePrefix(&text, kUnicodeMinus);
  if (!literal.negative) absl::ConsumePrefix(&text, "+");
  if (text.empty() || text.front() == '-') return std::nullopt;
  literal.digits.assign(text.data(), text.size());
  if (const size_t taken = ReadMagnitude(literal);
      taken < text.size() && (!RespellFortranExponent(literal.digits, taken) ||
                              ReadMagnitude(literal) < literal.digits.size())) {
    return std::nullopt;
  }
  if (literal.kind == Literal::kReal &&
      std::all_of(text.begin(), text.end(), absl::ascii_isdigit)) {
    literal.kind = Literal::kInteger;
  }
  return literal;
}

bool RoundsInFloat64(const Literal& literal) {
  return literal.kind == Literal::kInteger &&
         literal.magnitude >= kFirstInexactInteger &&
         absl::StrFormat("%.0f", literal.magnitude) !=
             literal.digits.substr(literal.digits.find_first_not_of('0'));
}

std::optional<uint64_t> ToInteger(const Literal& literal,
                                  const DTypeInfo& type) {
  uint64_t magnitude = 0;
  if (literal.kind != Literal::kReal) {
    if (!absl::SimpleAtoi(literal.digits, &magnitude)) return std::nullopt;
  } else if (literal.magnitude < kFirstInexactInteger &&
             literal.magnitude == std::trunc(literal.magnitude)) {
    magnitude = static_cast<uint64_t>(literal.magnitude);
  } else {
    return std::nullopt;
  }
  const absl::int128 value =
      absl::int128{magnitude} * (literal.negative ? -1 : 1);
  if (value < type.min_integer() || value > type.max_integer()) {
    return std::nullopt;
  }
  return absl::Int128Low64(value);
}

std::optional<uint64_t> ToFloat(const Literal& literal, const DTypeInfo& type) {
  double magnitude = literal.magnitude;
  // Straight to float32: by way of a double, a few numbers would round twice.
  if (float single = 0;
      type.dtype == v1::FLOAT32 &&
      std::from_chars(literal.digits.data(),
                      literal.digits.data() + literal.digits.size(), single)
              .ec == std::errc()) {
    magnitude = single;
  }
  return EncodeFloatIfItFits(literal.negative ? -magnitude : magnitude, type);
}

// The element for `literal`. With `strict`, a dtype takes only literals of its
// own kind or a narrower one, and rounds no integer.
std::optional<uint64_t> Convert(const Literal& literal, const DTypeInfo& type,
                                bool strict) {
  if (!type.is_real()) return std::nullopt;
  if (type.is_float()) {
    if (strict && RoundsInFloat64(literal)) return std::nullopt;
    return ToFloat(literal, type);
  }
  const Literal::Kind widest =
      type.kind == DTypeInfo::kBool ? Literal::kBool : Literal::kInteger;
  if (strict && literal.kind > widest) return std::nullopt;
  return ToInteger(literal, type);
}

absl::Status Refusal(absl::string_view text, int64_t line,
                     const DTypeInfo& type, bool inferring) {
  if (!type.is_real()) {
    return InvalidAt(line, "this text cannot be read as ", type.name,
                     "; use a format such as .npy");
  }
  if (!inferring) {
    return InvalidAt(line, Quote(text), " is not a value of ", type.name);
  }
  return InvalidAt(line, "the integer ", Quote(text),
                   type.is_float() ? " would be rounded among floats"
                                   : " does not fit int64",
                   "; to accept rounding, give the dtype float64");
}

}  // namespace

bool IsNumber(absl::string_view text) { return Parse(text).has_value(); }

bool IsInteger(absl::string_view text) {
  const std::optional<Literal> literal = Parse(text);
  return literal && literal->kind == Literal::kInteger;
}

bool IsZero(absl::string_view text) {
  const std::optional<Literal> literal = Parse(text);
  return literal && literal->in_range && literal->magnitude == 0;
}

absl::Status NotANumber(absl::string_view text, int64_t line,
                        absl::string_view advice) {
  static const Pattern kComplex(R"(\(?[-+\d. e]*[\d.]([ij]|im)\)?)");
  if (!kComplex.Matches(text))
    return InvalidAt(line, Quote(text), " is not a number", advice);
  return InvalidAt(line, Quote(text),
                   " is a complex number, which is not read from this kind of "
                   "text; save the matrix as .npy or .mtx");
}

NumberCollector::NumberCollector(DType dtype)
    : inferring_(dtype == v1::DTYPE_UNSPECIFIED) {
  for (const DType candidate :
       inferring_ ? std::vector{v1::BOOL, v1::INT64, v1::UINT64, v1::FLOAT64}
                  : std::vector{dtype}) {
    candidates_.push_back({&InfoOf(candidate), std::make_shared<Scratch>(), "",
                           absl::OkStatus()});
  }
}

absl::Status NumberCollector::Add(absl::string_view text, int64_t line) {
  const std::optional<Literal> literal = Parse(text);
  if (!literal) return NotANumber(text, line);
  if (!literal->in_range) {
    return InvalidAt(line, Quote(text), " is outside the range of float64");
  }
  ++size_;
  all_integers_ = all_integers_ && literal->kind != Literal::kReal;
  for (auto& [type, elements, unwritten, refusal] : candidates_) {
    if (!refusal.ok()) continue;
    const bool strict = inferring_ && !(may_round_ && type->is_float());
    const std::optional<uint64_t> bits = Convert(*literal, *type, strict);
    if (!bits) {
      refusal = Refusal(text, line, *type, inferring_);
      elements.reset();
      continue;
    }
    std::byte element[sizeof *bits];
    StoreBits(*bits, *type, element);
    unwritten.append(reinterpret_cast<const char*>(element), type->size);
    if (std::ssize(unwritten) >= kStreamChunkBytes) {
      TW_RETURN_IF_ERROR(elements->Write(AsBytes(unwritten)));
      unwritten.clear();
    }
  }
  return inferring_ ? absl::OkStatus() : candidates_.front().refusal;
}

absl::StatusOr<TensorReader> NumberCollector::Finish(Shape shape) && {
  const bool integers = all_integers_ && size_ > 0;
  absl::Status refusal;
  for (Candidate& candidate : candidates_) {
    const bool suits =
        candidate.type->is_float() ? !integers || may_round_ : integers;
    if (inferring_ && !suits) continue;
    if (candidate.refusal.ok()) {
      TW_RETURN_IF_ERROR(
          candidate.elements->Write(AsBytes(candidate.unwritten)));
      return TensorReader::Create({"", candidate.type->dtype, std::move(shape)},
                                  std::move(candidate.elements));
    }
    if (candidate.type->dtype != v1::BOOL) refusal.Update(candidate.refusal);
  }
  return refusal;
}

}  // namespace tensorwell
