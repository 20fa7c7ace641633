#include "core/fill/derived/dyadic.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <tuple>
#include <utility>

#include "absl/numeric/int128.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

using absl::uint128;

// The bits of a 64-bit magnitude that a double has no room for.
constexpr int kBitsPastDouble = 64 - DBL_MANT_DIG;
constexpr int kLeastDoubleExponent = DBL_MIN_EXP - DBL_MANT_DIG;
// Past the range of every dtype but float64, and well inside that of a double.
constexpr int kFarExponent = 900;

int LeadingZeros(uint128 x) {
  const uint64_t high = absl::Uint128High64(x);
  return high != 0 ? std::countl_zero(high)
                   : 64 + std::countl_zero(absl::Uint128Low64(x));
}

// The exact product of two numbers. Unless it is 0, its top bit is set.
struct WideProduct {
  WideProduct(Dyadic a, Dyadic b)
      : negative(a.negative != b.negative),
        magnitude(uint128{a.magnitude} * b.magnitude) {
    if (magnitude == 0) return;
    const int shift = LeadingZeros(magnitude);
    magnitude <<= shift;
    exponent = a.exponent + b.exponent - shift;
  }

  bool negative;
  uint128 magnitude;
  int exponent = -100 * kFarExponent;  // A zero is below all others.
};

struct Bits256 {
  // x * 2^128 / 2^shift, for a shift of 1 or more. If bits fall off the end,
  // the last one is set.
  static Bits256 Shifted(uint128 x, int shift) {
    if (shift < 128) return {x >> shift, x << (128 - shift)};
    if (shift >= 256) return {0, x != 0};
    const uint128 kept = x >> (shift - 128);
    return {0, kept | uint128{(kept << (shift - 128)) != x}};
  }

  Bits256 operator+(Bits256 other) const {
    const uint128 sum = low + other.low;
    return {high + other.high + uint128{sum < low}, sum};
  }
  Bits256 operator-(Bits256 other) const {
    return {high - other.high - uint128{low < other.low}, low - other.low};
  }

  uint128 high;
  uint128 low;
};

// The top 64 bits of `bits`, whose last one is worth 2^exponent.
Dyadic LeadingBits(bool negative, Bits256 bits, int exponent) {
  if (bits.high == 0) {
    if (bits.low == 0) return {};
    return LeadingBits(negative, {bits.low, 0}, exponent - 128);
  }
  const int shift = LeadingZeros(bits.high);
  const uint128 top = bits.high << shift | bits.low >> 1 >> (127 - shift);
  const bool has_rest =
      absl::Uint128Low64(top) != 0 || (bits.low << shift) != 0;
  return {negative, absl::Uint128High64(top) | uint64_t{has_rest},
          exponent + 192 - shift};
}

// These two take a magnitude whose top bit is set.
double NearestDouble(uint64_t magnitude, int exponent) {
  const int dropped =
      std::max(kBitsPastDouble, kLeastDoubleExponent - exponent);
  if (dropped > 64) return 0;
  const uint128 wide = magnitude;
  const uint128 rounded =
      (wide + (uint128{1} << (dropped - 1)) - 1 + (wide >> dropped & 1)) >>
      dropped;
  return std::min(DBL_MAX,
                  std::ldexp(static_cast<double>(absl::Uint128Low64(rounded)),
                             exponent + dropped));
}

double OddDouble(uint64_t magnitude, int exponent) {
  const uint64_t kept = magnitude >> kBitsPastDouble;
  return std::ldexp(
      static_cast<double>(kept |
                          uint64_t{kept << kBitsPastDouble != magnitude}),
      std::clamp(exponent + kBitsPastDouble, -kFarExponent, kFarExponent));
}

}  // namespace

Dyadic Dyadic::Of(const std::byte* element, const DTypeInfo& type) {
  if (type.is_float()) return Of(DecodeFloat(LoadBits(element, type), type));
  const absl::int128 value = LoadInteger(element, type);
  return {value < 0, absl::Int128Low64(value < 0 ? -value : value), 0};
}

double Dyadic::ToRoundTo(const DTypeInfo& type) const {
  if (magnitude == 0) return 0;
  const int shift = std::countl_zero(magnitude);
  const double size = (type.bits == 64 ? NearestDouble : OddDouble)(
      magnitude << shift, exponent - shift);
  return negative ? -size : size;
}

Dyadic ScaledDifference(Dyadic a, Dyadic b, Dyadic scale) {
  b.negative = !b.negative;
  WideProduct large(a, scale);
  WideProduct small(b, scale);
  if (std::tie(large.exponent, large.magnitude) <
      std::tie(small.exponent, small.magnitude)) {
    std::swap(large, small);
  }
  // One spare bit at the top takes a carry.
  const Bits256 first = Bits256::Shifted(large.magnitude, 1);
  const Bits256 second =
      Bits256::Shifted(small.magnitude, 1 + large.exponent - small.exponent);
  return LeadingBits(
      large.negative,
      large.negative == small.negative ? first + second : first - second,
      large.exponent - 127);
}

}  // namespace tensorwell
