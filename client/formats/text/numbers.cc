#include "client/formats/text/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/formats/text/cursor.h"
#include "client/formats/text/pattern.h"
#include "core/base/text.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

constexpr absl::string_view kUnicodeMinus = "\xE2\x88\x92";
constexpr double kFirstInexactInteger = 0x1p53;

struct Literal {
  explicit Literal(absl::string_view text) {
    static const Pattern kBareExponent(R"(\d?\.\d+[-+][1-9]\d\d)");
    const bool is_true = absl::EqualsIgnoreCase(text, "true");
    const bool is_bool = is_true || absl::EqualsIgnoreCase(text, "false");
    if (is_bool) text = is_true ? "1" : "0";
    negative = absl::ConsumePrefix(&text, "-") ||
               absl::ConsumePrefix(&text, kUnicodeMinus);
    if (!negative) absl::ConsumePrefix(&text, "+");
    if (text.empty() || text.front() == '-') return;
    digits = text;
    if (const size_t at = Read(magnitude); at < digits.size()) {
      // Fortran writes D for E, and no letter before an exponent of 3 digits.
      respelled.assign(text.data(), text.size());
      if (absl::ascii_tolower(text[at]) == 'd') respelled[at] = 'e';
      if (kBareExponent.Matches(text)) respelled.insert(at, "e");
      digits = respelled;
      if (Read(magnitude) < digits.size()) return;
    }
    kind = is_bool ? NumberKind::kBool
           : std::ranges::all_of(digits, absl::ascii_isdigit)
               ? NumberKind::kInteger
               : NumberKind::kFloat;
  }

  Literal(const Literal&) = delete;

  // Rounds the digits to a float or a double. Returns how many that took.
  size_t Read(auto& value) {
    const auto [stop, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), value);
    in_range = error == std::errc();
    return stop - digits.data();
  }

  NumberKind kind = NumberKind::kNone;
  bool negative = false;
  absl::string_view digits;  // All after the sign, in the text or `respelled`.
  std::string respelled;
  double magnitude = 0;  // Rounded.
  bool in_range = true;  // Of the type that was read last.
};

// With `strict`, an integer is not rounded.
std::optional<uint64_t> ToFloat(Literal& literal, const DTypeInfo& type,
                                bool strict) {
  double magnitude = literal.magnitude;
  if (strict && literal.kind == NumberKind::kInteger &&
      magnitude >= kFirstInexactInteger &&
      absl::StrFormat("%.0f", magnitude) !=
          literal.digits.substr(literal.digits.find_first_not_of('0'))) {
    return std::nullopt;
  }
  // Straight to float32: by way of a double, a few numbers would round twice.
  if (float single = 0; type.dtype == v1::FLOAT32) {
    literal.Read(single);
    if (literal.in_range) magnitude = single;
  }
  return EncodeFloatIfItFits(literal.negative ? -magnitude : magnitude, type);
}

// With `strict`, 1 is no bool and 1.0 no integer.
std::optional<uint64_t> ToInteger(const Literal& literal, const DTypeInfo& type,
                                  bool strict) {
  const bool is_bool = type.kind == DTypeInfo::kBool;
  if (strict &&
      literal.kind > (is_bool ? NumberKind::kBool : NumberKind::kInteger))
    return std::nullopt;
  absl::int128 value;
  if (literal.magnitude < kFirstInexactInteger &&
      literal.magnitude == std::trunc(literal.magnitude)) {
    value = static_cast<int64_t>(literal.magnitude);
  } else if (!absl::SimpleAtoi(literal.digits, &value)) {
    return std::nullopt;
  }
  if (literal.negative) value = -value;
  if (value < type.min_integer() || value > type.max_integer())
    return std::nullopt;
  return absl::Int128Low64(value);
}

absl::Status Refusal(absl::string_view text, int64_t line,
                     const DTypeInfo& type, bool inferring) {
  if (!type.is_real()) {
    return InvalidAt(line, "this text cannot be read as ", type.name,
                     "; use a format such as .npy");
  }
  if (!inferring)
    return InvalidAt(line, Quote(text), " is not a value of ", type.name);
  return InvalidAt(line, "the integer ", Quote(text),
                   type.is_float() ? " would be rounded among floats"
                                   : " does not fit int64",
                   "; to accept rounding, give the dtype float64");
}

}  // namespace

NumberKind KindOfNumber(absl::string_view text) { return Literal(text).kind; }

absl::Status NotANumber(absl::string_view text, int64_t line,
                        absl::string_view advice) {
  static const Pattern kComplex(R"(\(?[-+\d. e]*[\d.]([ij]|im)\)?)");
  if (!kComplex.Matches(text))
    return InvalidAt(line, Quote(text), " is not a number", advice);
  return InvalidAt(line, Quote(text),
                   " is a complex number, which is not read from this kind of "
                   "text; save the matrix as .npy or .mtx");
}

absl::Status Extent::Check(absl::string_view what, int64_t length,
                           int64_t line) {
  if (first_line == 0) *this = {length, line};
  if (length == value) return absl::OkStatus();
  return InvalidAt(line, "ragged: ", what, " of ", length, ", but line ",
                   first_line, " has one of ", value);
}

NumberCollector::NumberCollector(DType dtype, bool are_floats)
    : inferring_(dtype == v1::DTYPE_UNSPECIFIED), are_floats_(are_floats) {
  for (const DType candidate :
       inferring_ ? std::vector{v1::BOOL, v1::INT64, v1::UINT64, v1::FLOAT64}
                  : std::vector{dtype}) {
    candidates_.push_back({&InfoOf(candidate)});
  }
}

absl::Status NumberCollector::Add(absl::string_view text, int64_t line) {
  Literal literal(text);
  if (literal.kind == NumberKind::kNone) return NotANumber(text, line);
  if (!literal.in_range)
    return InvalidAt(line, Quote(text), " is outside the range of float64");
  ++size_;
  widest_ = std::max(widest_, literal.kind);
  for (auto& [type, elements, unwritten, refusal] : candidates_) {
    if (!refusal.ok()) continue;
    const std::optional<uint64_t> bits =
        !type->is_real()   ? std::nullopt
        : type->is_float() ? ToFloat(literal, *type, inferring_ && !are_floats_)
                           : ToInteger(literal, *type, inferring_);
    if (!bits) {
      refusal = Refusal(text, line, *type, inferring_);
      elements.reset();
      continue;
    }
    std::byte element[sizeof *bits];
    StoreBits(*bits, *type, element);
    unwritten.append(reinterpret_cast<const char*>(element), type->size);
    if (std::ssize(unwritten) < kStreamChunkBytes) continue;
    TW_RETURN_IF_ERROR(elements->Write(AsBytes(unwritten)));
    unwritten.clear();
  }
  return inferring_ ? absl::OkStatus() : candidates_.front().refusal;
}

absl::StatusOr<TensorReader> NumberCollector::Finish(Shape shape) && {
  const bool integers = widest_ != NumberKind::kFloat && size_ > 0;
  absl::Status first_refusal;
  for (auto& [type, elements, unwritten, refusal] : candidates_) {
    const bool suits = type->is_float() ? !integers || are_floats_ : integers;
    if (inferring_ && !suits) continue;
    if (refusal.ok()) {
      TW_RETURN_IF_ERROR(elements->Write(AsBytes(unwritten)));
      return TensorReader::Create({"", type->dtype, std::move(shape)},
                                  elements);
    }
    if (type->dtype != v1::BOOL) first_refusal.Update(refusal);
  }
  return first_refusal;
}

}  // namespace tensorwell
