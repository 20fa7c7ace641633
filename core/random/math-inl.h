// The functions of math.h on vectors of doubles. The order of operations is
// part of the stream: docs/spec/stream.md gives it.
#if defined(TENSORWELL_CORE_RANDOM_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef TENSORWELL_CORE_RANDOM_MATH_INL_H_
#undef TENSORWELL_CORE_RANDOM_MATH_INL_H_
#else
#define TENSORWELL_CORE_RANDOM_MATH_INL_H_
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

#include "core/random/coefficients.h"
#include "core/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

// log(2) = kLn2High + kLn2Low. The first ends in 21 zero bits, so its product
// with an exponent is exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
// The last mantissa bit of this number is worth 1. So adding it to a small x
// rounds x to an integer, which can be read from the sum's low bits.
inline constexpr double kRoundingShift = 0x1.8p52;

// The sum of coefficient(k) * x^k for k below kTerms. The even and the odd
// terms each follow Horner's rule in x^2, so the processor can work on both
// chains at once.
template <int kTerms, class V, class Coefficient>
HWY_INLINE V Polynomial(V x, Coefficient coefficient) {
  const V square = hn::Mul(x, x);
  V chains[2];
#pragma GCC unroll 16
  for (int k = kTerms - 1; k >= 0; --k) {
    chains[k % 2] = k + 2 >= kTerms ? coefficient(k)
                                    : hn::Add(hn::Mul(chains[k % 2], square),
                                              coefficient(k));
  }
  return hn::Add(chains[0], hn::Mul(chains[1], x));
}

template <class D, int kTerms, class V = hn::Vec<D>>
HWY_INLINE V Polynomial(D d, V x, const hn::TFromD<D> (&coefficients)[kTerms]) {
  return Polynomial<kTerms>(
      x, [&](int k) HWY_ATTR { return hn::Set(d, coefficients[k]); });
}

// log(m) = 2 * atanh(s) = 2s + 2s^3/3 + ..., with s = (m - 1) / (m + 1).
// `series` is 2/3, 2/5 and so on.
template <class D, int kTerms, class V = hn::Vec<D>>
HWY_INLINE V LogNearOne(D d, V m, const hn::TFromD<D> (&series)[kTerms]) {
  const V f = hn::Sub(m, hn::Set(d, 1));
  const V s = hn::Div(f, hn::Add(f, hn::Set(d, 2)));
  const V t = hn::Mul(s, s);
  return hn::Sub(f,
                 hn::Mul(s, hn::Sub(f, hn::Mul(t, Polynomial(d, t, series)))));
}

// log(x / 2^scaled), for an x that is not subnormal.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V LogOfScaled(D d, V x, V scaled) {
  static constexpr double kSeries[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,
                                       2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17,
                                       2.0 / 19, 2.0 / 21};
  constexpr uint64_t kOne = 0x3FF0000000000000;
  constexpr uint64_t kRootHalf = 0x3FE6A09E667F3BCD;
  const hn::RebindToUnsigned<D> du;
  // x = m * 2^k, with m in [sqrt(1/2), sqrt(2)).
  const auto bits = hn::Add(hn::BitCast(du, x), hn::Set(du, kOne - kRootHalf));
  const V m = hn::BitCast(
      d, hn::Add(hn::And(bits, hn::Set(du, (uint64_t{1} << 52) - 1)),
                 hn::Set(du, kRootHalf)));
  const V k = hn::Sub(
      hn::Or(hn::BitCast(d, hn::ShiftRight<52>(bits)), hn::Set(d, 0x1p52)),
      hn::Add(scaled, hn::Set(d, 0x1p52 + 1023)));
  return hn::Add(
      hn::Mul(k, hn::Set(d, kLn2High)),
      hn::Add(LogNearOne(d, m, kSeries), hn::Mul(k, hn::Set(d, kLn2Low))));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V Log(D d, V x) {
  const auto subnormal = hn::Lt(x, hn::Set(d, 0x1p-1022));
  const V factor = hn::IfThenElse(subnormal, hn::Set(d, 0x1p54), hn::Set(d, 1));
  return LogOfScaled(d, hn::Mul(x, factor),
                     hn::IfThenElseZero(subnormal, hn::Set(d, 54)));
}

// Log in float32 arithmetic, for an x that is not subnormal. Within 2 ulp.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V Log32(D d, V x) {
  static constexpr float kSeries[] = {2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9};
  constexpr int32_t kRootHalf = 0x3F3504F3;
  const hn::RebindToSigned<D> di;
  const auto bits = hn::Sub(hn::BitCast(di, x), hn::Set(di, kRootHalf));
  const V m = hn::BitCast(d, hn::Add(hn::And(bits, hn::Set(di, (1 << 23) - 1)),
                                     hn::Set(di, kRootHalf)));
  const V k = hn::ConvertTo(d, hn::ShiftRight<23>(bits));
  return hn::Add(LogNearOne(d, m, kSeries),
                 hn::Mul(k, hn::Set(d, 0x1.62e43p-1F)));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V Log1p(D d, V x) {
  const V sum = hn::Add(x, hn::Set(d, 1));
  // What rounding took from the sum. It adds lost / sum to the logarithm.
  const V lost = hn::Sub(x, hn::Sub(sum, hn::Set(d, 1)));
  return hn::Add(Log(d, sum), hn::Div(lost, sum));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V NearestInteger(D d, V x) {
  const V shift = hn::Set(d, kRoundingShift);
  return hn::Sub(hn::Add(x, shift), shift);
}

// 2^k, for an integer k from -1022 to 1023.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V PowerOfTwo(D d, V k) {
  const hn::RebindToUnsigned<D> du;
  return hn::BitCast(
      d, hn::ShiftLeft<52>(
             hn::BitCast(du, hn::Add(k, hn::Set(d, kRoundingShift + 1023)))));
}

// Splits exp(x) as (1 + e) * 2^k, with an integer k and a small e. Returns e
// and sets k.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V ReduceExp(D d, V x, V& k) {
  static constexpr double kSeries[] = {
      1.0 / 2,       1.0 / 6,        1.0 / 24,        1.0 / 120,
      1.0 / 720,     1.0 / 5040,     1.0 / 40320,     1.0 / 362880,
      1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
  x = KeepWithin(x, hn::Set(d, -750), hn::Set(d, 750));
  k = NearestInteger(d, hn::Mul(x, hn::Set(d, 0x1.71547652b82fep0)));
  const V r = hn::Sub(hn::Sub(x, hn::Mul(k, hn::Set(d, kLn2High))),
                      hn::Mul(k, hn::Set(d, kLn2Low)));
  return hn::Add(r, hn::Mul(hn::Mul(r, r), Polynomial(d, r, kSeries)));
}

// x * 2^k, in two steps since 2^k itself may be out of range.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V TimesPowerOfTwo(D d, V x, V k) {
  const V half = NearestInteger(d, hn::Mul(k, hn::Set(d, 0.5)));
  return hn::Mul(hn::Mul(x, PowerOfTwo(d, half)),
                 PowerOfTwo(d, hn::Sub(k, half)));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V Exp(D d, V x) {
  V k;
  const V e = ReduceExp(d, x, k);
  return TimesPowerOfTwo(d, hn::Add(e, hn::Set(d, 1)), k);
}

// Exp, for an x that is often far below 0. It gives the zeros without an
// underflow, which costs some processors as much as a hundred operations.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V ExpOftenZero(D d, V x) {
  const auto zero = hn::Lt(x, hn::Set(d, -746));
  return hn::IfThenZeroElse(zero, Exp(d, hn::IfThenZeroElse(zero, x)));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V Expm1(D d, V x) {
  V k;
  const V e = ReduceExp(d, hn::Max(x, hn::Set(d, -40)), k);
  const V inverse = TimesPowerOfTwo(d, hn::Set(d, 1), hn::Neg(k));
  return TimesPowerOfTwo(d, hn::Add(e, hn::Sub(hn::Set(d, 1), inverse)), k);
}

// CentralQuantile and OuterQuantile give the z >= 0 that a standard normal
// exceeds with probability `tail`. The first is for a tail from kOuterTail to
// 1/2, and the second for a smaller one.
inline constexpr double kOuterTail = 1.0 / 32;

template <class D, class V = hn::Vec<D>>
HWY_INLINE V CentralQuantile(D d, V tail) {
  const V q = hn::Sub(hn::Set(d, 0.5), tail);
  const V r = hn::Sub(hn::Set(d, 225.0 / 1024), hn::Mul(q, q));
  return hn::Div(hn::Mul(q, Polynomial(d, r, portable::kCentralTop)),
                 Polynomial(d, r, portable::kCentralBottom));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V OuterQuantile(D d, V tail) {
  const V r = hn::Sub(hn::Sqrt(hn::Neg(Log(d, tail))), hn::Set(d, 1.75));
  return hn::Div(Polynomial(d, r, portable::kOuterTop),
                 Polynomial(d, r, portable::kOuterBottom));
}

// The signed tail of p: -p below 1/2, else 1 - p.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V SignedTail(D d, V p) {
  return hn::IfThenElse(hn::Lt(p, hn::Set(d, 0.5)), hn::Neg(p),
                        hn::Sub(hn::Set(d, 1), p));
}

template <class D, class V = hn::Vec<D>>
HWY_INLINE V NormalQuantile(D d, V p) {
  const V signed_tail = SignedTail(d, p);
  const V tail = hn::Abs(signed_tail);
  const auto outer = hn::Lt(tail, hn::Set(d, kOuterTail));
  V z = CentralQuantile(d, tail);
  if (!hn::AllFalse(d, outer)) {
    z = hn::IfThenElse(outer, OuterQuantile(d, tail), z);
  }
  return hn::CopySign(z, signed_tail);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
