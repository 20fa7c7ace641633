#include "core/tensor/element.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

namespace tensorwell {
namespace {

constexpr int kDoubleMantissaBits = 52;
constexpr int kDoubleBias = 1023;

uint64_t SignBit(const DTypeInfo& type) {
  return uint64_t{1} << (type.bits - 1);
}

// The codes of finite values, without their sign, are those below this.
uint64_t FirstNonFinite(const DTypeInfo& type) {
  if (type.is_exponent_only()) return (uint64_t{1} << type.bits) - 1;
  const uint64_t all_ones = SignBit(type) - 1;
  if (type.has_infinity) {
    return all_ones >> type.mantissa_bits << type.mantissa_bits;
  }
  return type.non_finite == DTypeInfo::kNanAllOnes ? all_ones : all_ones + 1;
}

uint64_t QuietNan(const DTypeInfo& type) {
  if (type.non_finite == DTypeInfo::kNone) return 0;
  if (!type.has_infinity) return FirstNonFinite(type);
  return FirstNonFinite(type) | uint64_t{1} << (type.mantissa_bits - 1);
}

// The code of `value` rounded to nearest even, without its sign. For an
// overflow it is FirstNonFinite or more. Integer operations only, so the
// caller's rounding mode plays no part.
uint64_t RoundedMagnitude(double value, const DTypeInfo& type) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const int exponent =
      static_cast<int>(bits << 1 >> (kDoubleMantissaBits + 1)) - kDoubleBias;
  const int dropped = kDoubleMantissaBits - type.mantissa_bits +
                      std::max(0, type.min_exponent - exponent);
  if (dropped > kDoubleMantissaBits + 1) return 0;

  constexpr uint64_t kLeadingOne = uint64_t{1} << kDoubleMantissaBits;
  const uint64_t significand = (bits & (kLeadingOne - 1)) | kLeadingOne;
  const uint64_t odd = significand >> dropped & 1;
  const uint64_t rounded =
      (significand + (uint64_t{1} << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading one, and a carry out of it, add to the exponent field.
  const auto octave =
      static_cast<uint64_t>(std::max(0, exponent - type.min_exponent));
  return (octave << type.mantissa_bits) + rounded;
}

// The code of the power of two nearest to `value`, which is above 0, in a dtype
// that is all exponent. Ties go up. For an overflow it is NaN's code or more.
uint64_t RoundedExponent(double value, const DTypeInfo& type) {
  // ml_dtypes and PyTorch round up all that lies between the two smallest
  // values.
  if (value <= type.min_positive()) return 0;
  const uint64_t half = uint64_t{1} << (kDoubleMantissaBits - 1);
  const auto biased = static_cast<int>(
      (std::bit_cast<uint64_t>(value) + half) >> kDoubleMantissaBits);
  return std::max(1, biased - kDoubleBias - type.min_exponent);
}

bool Fits(double value, const DTypeInfo& type) {
  if (std::isnan(value)) return type.non_finite != DTypeInfo::kNone;
  if (std::isinf(value)) return type.has_infinity;
  if (type.is_exponent_only()) {
    return value > 0 && RoundedExponent(value, type) < FirstNonFinite(type);
  }
  return type.bits == 64 ||
         RoundedMagnitude(value, type) < FirstNonFinite(type);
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

// For a float of 16 bits. The fields of a normal value only have to be moved.
void LoadHalves(const std::byte* elements, const DTypeInfo& type,
                absl::Span<double> out) {
  const int shift = kDoubleMantissaBits - type.mantissa_bits;
  const uint64_t first_normal = uint64_t{1} << type.mantissa_bits;
  const uint64_t normals = FirstNonFinite(type) - first_normal;
  const auto least_normal =
      std::bit_cast<uint64_t>(PowerOfTwo(type.min_exponent));
  LoadEach<uint16_t>(elements, out, [&](uint64_t bits) {
    const uint64_t rank = (bits & 0x7fff) - first_normal;
    if (rank >= normals) return DecodeFloat(bits, type);
    return std::bit_cast<double>(bits >> 15 << 63 |
                                 (least_normal + (rank << shift)));
  });
}

void LoadFloats(const std::byte* elements, const DTypeInfo& type,
                absl::Span<double> out) {
  if (type.bits == 64) return LoadEach<double>(elements, out);
  if (type.bits == 32) return LoadEach<float>(elements, out);
  if (IsUpperHalfOfFloat32(type)) {
    return LoadEach<uint16_t>(elements, out, [](uint32_t bits) {
      return std::bit_cast<float>(bits << 16);
    });
  }
  if (type.size == 2) return LoadHalves(elements, type, out);
  LoadEach<uint8_t>(elements, out,
                    [&type](uint64_t bits) { return DecodeFloat(bits, type); });
}

template <typename Signed>
void LoadIntegers(const std::byte* elements, const DTypeInfo& type,
                  absl::Span<double> out) {
  if (type.kind == DTypeInfo::kSigned) return LoadEach<Signed>(elements, out);
  LoadEach<std::make_unsigned_t<Signed>>(elements, out);
}

}  // namespace

uint64_t EncodeFloat(double value, const DTypeInfo& type) {
  if (std::isnan(value)) return QuietNan(type);
  if (type.bits == 64) return std::bit_cast<uint64_t>(value);
  if (type.is_exponent_only()) {
    return value > 0 ? std::min(RoundedExponent(value, type), QuietNan(type))
                     : QuietNan(type);
  }
  const uint64_t sign = std::signbit(value) ? SignBit(type) : 0;
  const uint64_t magnitude = RoundedMagnitude(value, type);
  if (magnitude == 0 && type.non_finite == DTypeInfo::kNanNegativeZero)
    return 0;
  if (magnitude < FirstNonFinite(type)) return sign | magnitude;
  if (type.has_infinity) return sign | FirstNonFinite(type);
  return type.non_finite == DTypeInfo::kNone ? sign | (FirstNonFinite(type) - 1)
                                             : QuietNan(type);
}

double DecodeFloat(uint64_t bits, const DTypeInfo& type) {
  if (type.bits == 64) return std::bit_cast<double>(bits);
  double value = std::numeric_limits<double>::quiet_NaN();
  if (type.is_exponent_only()) {
    if (bits == QuietNan(type)) return value;
    return PowerOfTwo(static_cast<int>(bits) + type.min_exponent);
  }
  const uint64_t magnitude = bits & (SignBit(type) - 1);
  if (type.non_finite == DTypeInfo::kNanNegativeZero && bits == SignBit(type)) {
    return value;
  }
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
  if (Fits(value, type)) return EncodeFloat(value, type);
  return std::nullopt;
}

absl::int128 LoadInteger(const std::byte* element, const DTypeInfo& type) {
  const uint64_t bits = LoadBits(element, type);
  if (type.kind == DTypeInfo::kBool) return bits != 0 ? 1 : 0;
  if (type.kind == DTypeInfo::kUnsigned) return bits;
  const int unused = 64 - type.bits;
  return static_cast<int64_t>(bits << unused) >> unused;
}

void LoadDoubles(const std::byte* elements, const DTypeInfo& type,
                 absl::Span<double> out) {
  if (!type.is_real()) return LoadFloats(elements, InfoOf(type.part), out);
  if (type.is_float()) return LoadFloats(elements, type, out);
  if (type.kind == DTypeInfo::kBool) {
    return LoadEach<uint8_t>(elements, out,
                             [](uint8_t byte) { return byte != 0; });
  }
  if (type.bits == 64) return LoadIntegers<int64_t>(elements, type, out);
  if (type.bits == 32) return LoadIntegers<int32_t>(elements, type, out);
  if (type.bits == 16) return LoadIntegers<int16_t>(elements, type, out);
  if (type.bits == 8) return LoadIntegers<int8_t>(elements, type, out);
  LoadEach<std::byte>(elements, out, [&type](std::byte element) {
    return static_cast<int>(LoadInteger(&element, type));
  });
}

}  // namespace tensorwell
