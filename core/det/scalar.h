// Arithmetic on entries, spelled the same for real and complex ones. In
// core/det, a template's T is double or Complex.
#ifndef TENSORWELL_CORE_DET_SCALAR_H_
#define TENSORWELL_CORE_DET_SCALAR_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace tensorwell::det {

using Complex = std::complex<double>;

template <typename T>
inline constexpr bool kIsComplex = std::is_same_v<T, Complex>;

inline constexpr double kInfinite = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

inline bool IsFinite(double value) { return std::isfinite(value); }
inline bool IsFinite(Complex value) {
  return IsFinite(value.real()) && IsFinite(value.imag());
}

// The magnitude of the larger part, which cannot overflow.
inline double Size(double value) { return std::abs(value); }
inline double Size(Complex value) {
  return std::max(Size(value.real()), Size(value.imag()));
}

// Faster than std::abs, but for a Complex right only within 2^±500.
inline double Modulus(double value) { return std::abs(value); }
inline double Modulus(Complex value) {
  return std::sqrt(value.real() * value.real() + value.imag() * value.imag());
}

// Without std::complex's slow search for infinities.
inline double Times(double a, double b) { return a * b; }
inline Complex Times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(),
          a.real() * b.imag() + a.imag() * b.real()};
}

// For a `b` other than 0. Smith's method squares nothing, so it cannot overflow
// on the way.
inline double Over(double a, double b) { return a / b; }
inline Complex Over(Complex a, Complex b) {
  if (Size(b.real()) < Size(b.imag())) {
    a = {a.imag(), -a.real()};
    b = {b.imag(), -b.real()};
  }
  const double ratio = b.imag() / b.real();
  return Complex(a.real() + a.imag() * ratio, a.imag() - a.real() * ratio) /
         (b.real() + b.imag() * ratio);
}

// value * 2^exponent, rounded once. Faster than std::ldexp.
inline double TimesPowerOfTwo(double value, int64_t exponent) {
  if (exponent >= -1022 && exponent <= 1023) {
    return value * std::bit_cast<double>((exponent + 1023) << 52);
  }
  return std::ldexp(
      value, static_cast<int>(std::clamp<int64_t>(exponent, -4096, 4096)));
}
inline Complex TimesPowerOfTwo(Complex value, int64_t exponent) {
  return {TimesPowerOfTwo(value.real(), exponent),
          TimesPowerOfTwo(value.imag(), exponent)};
}

// floor(log2(Size(value))) of a finite value other than 0. Faster than
// std::ilogb.
inline int ExponentOf(double value) {
  const auto field =
      static_cast<int>(std::bit_cast<uint64_t>(value) << 1 >> 53);
  return field != 0 ? field - 1023 : std::ilogb(value);
}
inline int ExponentOf(Complex value) { return ExponentOf(Size(value)); }

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_SCALAR_H_
