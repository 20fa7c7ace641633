#ifndef TENSORWELL_CORE_DET_SCALED_DOUBLE_H_
#define TENSORWELL_CORE_DET_SCALED_DOUBLE_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace tensorwell::det {

// value * 2^exponent, rounded once. Faster than std::ldexp.
inline double TimesPowerOfTwo(double value, int64_t exponent) {
  if (exponent >= -1022 && exponent <= 1023) {
    return value * std::bit_cast<double>((exponent + 1023) << 52);
  }
  return std::ldexp(
      value, static_cast<int>(std::clamp<int64_t>(exponent, -4096, 4096)));
}

// floor(log2(|value|)) of a finite value other than 0. Faster than std::ilogb.
inline int ExponentOf(double value) {
  const auto field =
      static_cast<int>(std::bit_cast<uint64_t>(value) << 1 >> 53);
  return field != 0 ? field - 1023 : std::ilogb(value);
}

// mantissa * 2^exponent: a product that neither overflows nor underflows.
struct ScaledDouble {
  double mantissa = 1;  // 0, NaN, or of a magnitude in [1, 2).
  int64_t exponent = 0;

  static ScaledDouble Zero() { return {0, 0}; }
  static ScaledDouble Nan() {
    return {std::numeric_limits<double>::quiet_NaN(), 0};
  }

  // `factor` must be finite.
  void MultiplyBy(double factor) {
    if (factor == 0 || mantissa == 0) {
      *this = Zero();
      return;
    }
    const int shift = ExponentOf(factor);
    mantissa *= TimesPowerOfTwo(factor, -shift);
    exponent += shift;
    if (std::abs(mantissa) >= 2) {
      mantissa /= 2;
      ++exponent;
    }
  }
};

// A determinant as the API gives it.
struct Answer {
  double det;
  double sign;
  double log_abs_det;
};

inline Answer AnswerFor(ScaledDouble value) {
  const auto [mantissa, exponent] = value;
  if (std::isnan(mantissa)) return {mantissa, mantissa, mantissa};
  if (mantissa == 0) return {0, 0, -std::numeric_limits<double>::infinity()};
  const double det = TimesPowerOfTwo(mantissa, exponent);
  // The sum would cancel for a determinant just below 1.
  const double log = std::isnormal(det) ? std::log(std::abs(det))
                                        : std::log(std::abs(mantissa)) +
                                              static_cast<double>(exponent) *
                                                  std::numbers::ln2;
  return {det, std::copysign(1.0, mantissa), log};
}

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_SCALED_DOUBLE_H_
