#include "client/formats/element_text.h"

#include <charconv>
#include <cmath>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

constexpr int kMaxFloatText = 32;

template <typename Float>
double Reread(Float value, auto... precision) {
  char text[kMaxFloatText];
  const char* end = std::to_chars(text, std::end(text), value,
                                  std::chars_format::scientific, precision...)
                        .ptr;
  double decimal = 0;
  std::from_chars(text, end, decimal);
  return decimal;
}

// The decimal with the fewest digits that rounds to `value` in `type`, as the
// double nearest to it. That double's own shortest form has the same digits.
double ShortestDecimal(double value, const DTypeInfo& type) {
  // A power of two is shown in full: 0.125, though 0.1 would round to it.
  if (type.dtype == v1::FLOAT64 || type.is_exponent_only()) return value;
  if (type.dtype == v1::FLOAT32) return Reread(static_cast<float>(value));
  for (int precision = 0;; ++precision) {
    // At a power of two, twice as much rounds down to it as up, so the nearest
    // decimal can miss while the next one up does not.
    for (const double target :
         {value, value * (1 + std::ldexp(1, -type.mantissa_bits - 3))}) {
      const double decimal = Reread(target, precision);
      if (RoundToFloat(decimal, type) == value) return decimal;
    }
  }
}

void AppendFloat(double value, const DTypeInfo& type, std::string& text) {
  if (!std::isfinite(value)) {
    text += std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
    return;
  }
  const double decimal = ShortestDecimal(value, type);
  const bool fixed =
      decimal == 0 || (std::abs(decimal) >= 1e-4 && std::abs(decimal) < 1e16);
  char digits[kMaxFloatText];
  text.append(digits, std::to_chars(digits, std::end(digits), decimal,
                                    fixed ? std::chars_format::fixed
                                          : std::chars_format::scientific)
                          .ptr);
  if (fixed && decimal == std::trunc(decimal)) text += ".0";
}

}  // namespace

void AppendElement(const std::byte* element, const DTypeInfo& type,
                   std::string& text) {
  const uint64_t bits = LoadBits(element, PartOf(type));
  switch (type.kind) {
    case DTypeInfo::kBool:
      return absl::StrAppend(&text, bits != 0 ? "True" : "False");
    case DTypeInfo::kSigned:
      return absl::StrAppend(&text,
                             static_cast<int64_t>(LoadInteger(element, type)));
    case DTypeInfo::kUnsigned:
      return absl::StrAppend(&text, bits);
    case DTypeInfo::kFloat:
      return AppendFloat(DecodeFloat(bits, type), type, text);
    case DTypeInfo::kComplex: {
      const DTypeInfo& part = InfoOf(type.part);
      AppendElement(element, part, text);
      std::string imaginary;
      AppendElement(element + part.size, part, imaginary);
      return absl::StrAppend(&text, imaginary.front() == '-' ? "" : "+",
                             imaginary, "j");
    }
  }
}

void AppendRounded(double value, const DTypeInfo& type, std::string& text) {
  std::byte element[sizeof(double)];
  StoreBits(EncodeFloat(value, type), type, element);
  AppendElement(element, type, text);
}

const char* NonFiniteName(double value) {
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

std::string FormatPosition(int64_t index, ShapeView shape) {
  Shape position = Strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    position[axis] = index / position[axis] % shape[axis];
  }
  return FormatShape(position);
}

}  // namespace tensorwell
