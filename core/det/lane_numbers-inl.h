// A real or a complex number in each SIMD lane, spelled the same for both.
#if defined(TENSORWELL_CORE_DET_LANE_NUMBERS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef TENSORWELL_CORE_DET_LANE_NUMBERS_INL_H_
#undef TENSORWELL_CORE_DET_LANE_NUMBERS_INL_H_
#else
#define TENSORWELL_CORE_DET_LANE_NUMBERS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "core/det/scalar.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::det::HWY_NAMESPACE::lanes {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;
using Mask = hn::Mask<Doubles>;
inline constexpr Doubles kDoubles;
inline constexpr hn::RebindToSigned<Doubles> kIntegers;
using Integers = hn::Vec<hn::RebindToSigned<Doubles>>;
inline constexpr int64_t kLanes = hn::MaxLanes(kDoubles);

HWY_INLINE Vector All(double value) { return hn::Set(kDoubles, value); }

template <typename T>
struct Number;

template <>
struct Number<double> {
  static HWY_INLINE Number Load(const double* from) {
    return {hn::Load(kDoubles, from)};
  }
  static HWY_INLINE Number Of(Vector real) { return {real}; }

  HWY_INLINE void Store(double* to) const { hn::Store(real, kDoubles, to); }
  // Writes each lane's number as a T.
  HWY_INLINE void Write(double* to) const { Store(to); }
  static HWY_INLINE Number Read(const double* from) { return Load(from); }

  // As in scalar.h.
  HWY_INLINE Vector Size() const { return hn::Abs(real); }
  HWY_INLINE Vector Modulus() const { return hn::Abs(real); }
  // The sum of the magnitudes of the parts: a cheap bound of the modulus.
  HWY_INLINE Vector SumOfParts() const { return hn::Abs(real); }
  // Adds the square of the modulus to `sum`.
  HWY_INLINE Vector AddSquare(Vector sum) const {
    return hn::MulAdd(real, real, sum);
  }

  HWY_INLINE Number Scaled(Vector factor) const {
    return {hn::Mul(real, factor)};
  }
  HWY_INLINE Number Times(Number other) const { return Scaled(other.real); }
  HWY_INLINE Number Minus(Number other) const {
    return {hn::Sub(real, other.real)};
  }
  // This number less a * b, with fewer roundings where the target can.
  HWY_INLINE Number MinusFused(Number a, Number b) const {
    return {hn::NegMulAdd(a.real, b.real, real)};
  }
  // This number, or `other` in the lanes of `mask`.
  HWY_INLINE Number Unless(Mask mask, Number other) const {
    return {hn::IfThenElse(mask, other.real, real)};
  }

  // a.Over(b.Divisor()) is a / b, and one divisor serves many quotients.
  HWY_INLINE Number Divisor() const { return *this; }
  HWY_INLINE Number Over(Number divisor) const {
    return {hn::Div(real, divisor.real)};
  }

  Vector real;
};

// In memory it is a vector of real parts, and then one of imaginary parts.
template <>
struct Number<Complex> {
  static HWY_INLINE Number Load(const double* from) {
    return {hn::Load(kDoubles, from), hn::Load(kDoubles, from + kLanes)};
  }
  static HWY_INLINE Number Of(Vector real) { return {real, All(0)}; }

  HWY_INLINE void Store(double* to) const {
    hn::Store(real, kDoubles, to);
    hn::Store(imag, kDoubles, to + kLanes);
  }
  HWY_INLINE void Write(Complex* to) const {
    hn::StoreInterleaved2(real, imag, kDoubles, reinterpret_cast<double*>(to));
  }
  static HWY_INLINE Number Read(const Complex* from) {
    Number number;
    hn::LoadInterleaved2(kDoubles, reinterpret_cast<const double*>(from),
                         number.real, number.imag);
    return number;
  }

  HWY_INLINE Vector Size() const {
    return hn::Max(hn::Abs(real), hn::Abs(imag));
  }
  HWY_INLINE Vector Modulus() const { return hn::Sqrt(AddSquare(All(0))); }
  HWY_INLINE Vector SumOfParts() const {
    return hn::Add(hn::Abs(real), hn::Abs(imag));
  }
  HWY_INLINE Vector AddSquare(Vector sum) const {
    return hn::MulAdd(real, real, hn::MulAdd(imag, imag, sum));
  }

  HWY_INLINE Number Scaled(Vector factor) const {
    return {hn::Mul(real, factor), hn::Mul(imag, factor)};
  }
  HWY_INLINE Number Times(Number other) const {
    return {hn::Sub(hn::Mul(real, other.real), hn::Mul(imag, other.imag)),
            hn::Add(hn::Mul(real, other.imag), hn::Mul(imag, other.real))};
  }
  HWY_INLINE Number Minus(Number other) const {
    return {hn::Sub(real, other.real), hn::Sub(imag, other.imag)};
  }
  HWY_INLINE Number MinusFused(Number a, Number b) const {
    return {hn::MulAdd(a.imag, b.imag, hn::NegMulAdd(a.real, b.real, real)),
            hn::NegMulAdd(a.imag, b.real, hn::NegMulAdd(a.real, b.imag, imag))};
  }
  HWY_INLINE Number Unless(Mask mask, Number other) const {
    return {hn::IfThenElse(mask, other.real, real),
            hn::IfThenElse(mask, other.imag, imag)};
  }

  // The reciprocal, which is right only within 2^±500.
  HWY_INLINE Number Divisor() const {
    return Number{real, hn::Neg(imag)}.Scaled(
        hn::Div(All(1), AddSquare(All(0))));
  }
  HWY_INLINE Number Over(Number divisor) const { return Times(divisor); }

  Vector real;
  Vector imag;
};

// A Scaled<T> in each lane. Its factors must be normal.
template <typename T>
struct Product {
  HWY_INLINE Product()
      : mantissa(Number<T>::Of(All(1))), exponent(hn::Zero(kIntegers)) {}

  HWY_INLINE void MultiplyBy(Number<T> factor) {
    const Vector field =
        hn::BitCast(kDoubles, hn::Set(kIntegers, int64_t{0x7FF} << 52));
    const Number<T> product = mantissa.Times(factor);
    const Integers power =
        hn::BitCast(kIntegers, hn::And(field, product.Size()));
    exponent = hn::Add(
        exponent, hn::Sub(hn::ShiftRight<52>(power), hn::Set(kIntegers, 1023)));
    if constexpr (kIsComplex<T>) {
      const Integers reciprocal =
          hn::Sub(hn::Set(kIntegers, int64_t{2046} << 52), power);
      mantissa = product.Scaled(hn::BitCast(kDoubles, reciprocal));
    } else {
      mantissa = {hn::Or(hn::AndNot(field, product.real), All(1))};
    }
  }

  Number<T> mantissa;
  Integers exponent;
};

}  // namespace tensorwell::det::HWY_NAMESPACE::lanes
HWY_AFTER_NAMESPACE();

#endif  // TENSORWELL_CORE_DET_LANE_NUMBERS_INL_H_
