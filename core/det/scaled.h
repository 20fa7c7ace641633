#ifndef TENSORWELL_CORE_DET_SCALED_H_
#define TENSORWELL_CORE_DET_SCALED_H_

#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/det/scalar.h"

namespace tensorwell::det {

// mantissa * 2^exponent: a product that neither overflows nor underflows.
template <typename T>
struct Scaled {
  T mantissa = 1;  // 0, NaN, or of a Size in [1, 2).
  int64_t exponent = 0;

  static Scaled Zero() { return {0, 0}; }
  static Scaled Nan() { return {kNotANumber, 0}; }

  // `factor` must be finite.
  void MultiplyBy(T factor) {
    if (factor == 0.0 || mantissa == 0.0) {
      *this = Zero();
      return;
    }
    const int shift = ExponentOf(factor);
    mantissa = Times(mantissa, TimesPowerOfTwo(factor, -shift));
    const int carry = ExponentOf(mantissa);
    mantissa = TimesPowerOfTwo(mantissa, -carry);
    exponent += shift + carry;
  }

  // It may overflow or underflow.
  T value() const { return TimesPowerOfTwo(mantissa, exponent); }
};

using ScaledDouble = Scaled<double>;

// A determinant as the API gives it.
template <typename T>
struct Answer {
  T det;
  T sign;
  double log_abs_det;
};

inline constexpr int64_t kMostAnswers = 128;

// Those of consecutive matrices, list by list as a response has them.
template <typename T>
struct alignas(64) Answers {
  void Set(int64_t m, const Answer<T>& answer) {
    det[m] = answer.det;
    sign[m] = answer.sign;
    log_abs_det[m] = answer.log_abs_det;
  }

  T det[kMostAnswers];
  T sign[kMostAnswers];
  double log_abs_det[kMostAnswers];
  // If set, every determinant is known to be a normal double.
  bool are_all_normal = false;
};

template <typename T>
Answer<T> AnswerFor(Scaled<T> scaled) {
  if (!IsFinite(scaled.mantissa)) {
    T nan = kNotANumber;
    if constexpr (kIsComplex<T>) nan.imag(kNotANumber);
    return {nan, nan, kNotANumber};
  }
  if (scaled.mantissa == 0.0) return {0, 0, -kInfinite};
  const double modulus = Modulus(scaled.mantissa);
  const double magnitude = TimesPowerOfTwo(modulus, scaled.exponent);
  // The sum would cancel for a determinant just below 1.
  const double log =
      std::isnormal(magnitude)
          ? std::log(magnitude)
          : std::log(modulus) +
                static_cast<double>(scaled.exponent) * std::numbers::ln2;
  return {scaled.value(), scaled.mantissa / modulus, log};
}

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_SCALED_H_
