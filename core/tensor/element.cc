#include "core/tensor/element.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tensorwell {
namespace {

constexpr int kDoubleMantissaBits = 52;
constexpr int kDoubleBias = 1023;

uint64_t SignBit(const DTypeInfo& type) {
  return uint64_t{1} << (8 * type.size - 1);
}

// The smallest encoding that is not finite: infinity, or else the only NaN.
uint64_t FirstNonFinite(const DTypeInfo& type) {
  const uint64_t all_ones = SignBit(type) - 1;
  if (!type.has_infinity) return all_ones;
  return all_ones >> type.mantissa_bits << type.mantissa_bits;
}

uint64_t QuietNan(const DTypeInfo& type) {
  return FirstNonFinite(type) | uint64_t{1} << (type.mantissa_bits - 1);
}

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias)
                               << kDoubleMantissaBits);
}

template <typename Stored, typename Convert>
void LoadEach(const std::byte* elements, absl::Span<double> out,
              Convert convert) {
  for (size_t i = 0; i < out.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, elements + i * sizeof stored, sizeof stored);
    out[i] = static_cast<double>(convert(stored));
  }
}

template <typename Stored>
void LoadEach(const std::byte* elements, absl::Span<double> out) {
  LoadEach<Stored>(elements, out, [](Stored value) { return value; });
}

}  // namespace

// Integer operations only, so the caller's rounding mode plays no part.
uint64_t EncodeFloat(double value, const DTypeInfo& type) {
  if (std::isnan(value)) return QuietNan(type);
  const auto bits = std::bit_cast<uint64_t>(value);
  if (type.dtype == v1::FLOAT64) return bits;

  const uint64_t sign = std::signbit(value) ? SignBit(type) : 0;
  const int exponent =
      static_cast<int>(bits << 1 >> (kDoubleMantissaBits + 1)) - kDoubleBias;
  const int dropped = kDoubleMantissaBits - type.mantissa_bits +
                      std::max(0, type.min_exponent - exponent);
  if (dropped > kDoubleMantissaBits + 1) return sign;

  constexpr uint64_t kLeadingOne = uint64_t{1} << kDoubleMantissaBits;
  const uint64_t significand = (bits & (kLeadingOne - 1)) | kLeadingOne;
  const uint64_t odd = significand >> dropped & 1;
  const uint64_t rounded =
      (significand + (uint64_t{1} << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading one, and a carry out of it, add to the exponent field.
  const auto octave =
      static_cast<uint64_t>(std::max(0, exponent - type.min_exponent));
  const uint64_t magnitude = (octave << type.mantissa_bits) + rounded;
  if (magnitude < FirstNonFinite(type)) return sign | magnitude;
  return type.has_infinity ? sign | FirstNonFinite(type) : QuietNan(type);
}

double DecodeFloat(uint64_t bits, const DTypeInfo& type) {
  if (type.dtype == v1::FLOAT64) return std::bit_cast<double>(bits);
  const uint64_t magnitude = bits & (SignBit(type) - 1);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (magnitude < FirstNonFinite(type)) {
    const uint64_t octave =
        std::max<uint64_t>(magnitude >> type.mantissa_bits, 1) - 1;
    value = static_cast<double>(magnitude - (octave << type.mantissa_bits)) *
            PowerOfTwo(static_cast<int>(octave) + type.min_exponent -
                       type.mantissa_bits);
  } else if (magnitude == FirstNonFinite(type) && type.has_infinity) {
    value = std::numeric_limits<double>::infinity();
  }
  return (bits & SignBit(type)) != 0 ? -value : value;
}

std::optional<uint64_t> EncodeFloatIfItFits(double value,
                                            const DTypeInfo& type) {
  const uint64_t bits = EncodeFloat(value, type);
  const double stored = DecodeFloat(bits, type);
  if (std::isfinite(stored) || std::isnan(value) || stored == value) {
    return bits;
  }
  return std::nullopt;
}

absl::int128 LoadInteger(const std::byte* element, const DTypeInfo& type) {
  const uint64_t bits = LoadBits(element, type);
  if (type.kind == DTypeInfo::kBool) return bits != 0 ? 1 : 0;
  if (type.kind == DTypeInfo::kUnsigned) return bits;
  const int unused = 64 - 8 * type.size;
  return static_cast<int64_t>(bits << unused) >> unused;
}

void LoadDoubles(const std::byte* elements, const DTypeInfo& type,
                 absl::Span<double> out) {
  const auto decode = [&type](uint64_t bits) {
    return DecodeFloat(bits, type);
  };
  switch (type.dtype) {
    case v1::FLOAT64:
      return LoadEach<double>(elements, out);
    case v1::FLOAT32:
      return LoadEach<float>(elements, out);
    case v1::BFLOAT16:
      return LoadEach<uint16_t>(elements, out, [](uint32_t bits) {
        return std::bit_cast<float>(bits << 16);
      });
    case v1::INT8:
      return LoadEach<int8_t>(elements, out);
    case v1::INT16:
      return LoadEach<int16_t>(elements, out);
    case v1::INT32:
      return LoadEach<int32_t>(elements, out);
    case v1::INT64:
      return LoadEach<int64_t>(elements, out);
    case v1::UINT8:
      return LoadEach<uint8_t>(elements, out);
    case v1::UINT16:
      return LoadEach<uint16_t>(elements, out);
    case v1::UINT32:
      return LoadEach<uint32_t>(elements, out);
    case v1::UINT64:
      return LoadEach<uint64_t>(elements, out);
    case v1::BOOL:
      return LoadEach<uint8_t>(elements, out,
                               [](uint8_t byte) { return byte != 0; });
    default:
      return type.size == 2 ? LoadEach<uint16_t>(elements, out, decode)
                            : LoadEach<uint8_t>(elements, out, decode);
  }
}

}  // namespace tensorwell
