#include "core/random/exponential.h"

#include <type_traits>

#include "core/random/fraction.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/exponential.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

// For an x that is not subnormal.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V LogInOwnPrecision(D d, V x) {
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    return Log32(d, x);
  } else {
    return LogOfScaled(d, x, hn::Zero(d));
  }
}

// -log(1 - u), from the signed tail of u.
template <class D, class V = hn::Vec<D>>
HWY_INLINE V ExponentialQuantile(D d, V tail) {
  const V start = hn::IfThenElseZero(hn::Lt(tail, hn::Zero(d)), hn::Set(d, 1));
  const V rest = hn::Add(start, tail);
  // Rounding took `lost` from 1 - u, and so lost / rest from its logarithm.
  // 2 - rest is near enough to 1 / rest, and saves a division.
  const V lost = hn::Sub(tail, hn::Sub(rest, start));
  return hn::Sub(hn::Mul(lost, hn::Sub(rest, hn::Set(d, 2))),
                 LogInOwnPrecision(d, rest));
}

// The exponential or the Gumbel quantiles of the signed tails that `tail_of`
// makes of `in`.
template <typename In, typename Real, class TailOf>
HWY_INLINE void LogQuantiles(const In* in, size_t count, bool gumbel, Real* out,
                             TailOf tail_of) {
  const hn::ScalableTag<Real> d;
  // -log(u) is the exponential quantile at 1 - u, whose tail has the other
  // sign.
  const auto flip = hn::Set(d, gumbel ? Real{-0.0} : Real{0});
  Map(
      d, count, out,
      [&](auto x) HWY_ATTR {
        return ExponentialQuantile(d, hn::Xor(tail_of(x), flip));
      },
      in);
  if (!gumbel) return;
  Map(
      d, count, out,
      [d](auto x)
          HWY_ATTR { return hn::Sub(hn::Zero(d), LogInOwnPrecision(d, x)); },
      out);
}

HWY_FLATTEN void LogQuantilesOfTails(const double* tails, size_t count,
                                     bool gumbel, double* out) {
  LogQuantiles(tails, count, gumbel, out,
               [](auto tail) HWY_ATTR { return tail; });
}

// The float32 quantiles, from the first word of u alone. That gives too few
// digits of a tail below 2^-12: the positions of those go to `too_coarse`, and
// their number is returned.
HWY_FLATTEN size_t LogQuantilesOfWords(const uint32_t* words, size_t count,
                                       bool gumbel, float* out,
                                       int* too_coarse) {
  const hn::ScalableTag<float> d;
  LogQuantiles(reinterpret_cast<const int32_t*>(words), count, gumbel, out,
               [d](auto word) HWY_ATTR {
                 // The middle of the tails that start with this word.
                 const auto folded = hn::Xor(word, hn::BroadcastSignBit(word));
                 const auto size = hn::Mul(
                     hn::Add(hn::ConvertTo(d, folded), hn::Set(d, 0.5F)),
                     hn::Set(d, 0x1p-32F));
                 return hn::Or(
                     size, hn::AndNot(hn::BitCast(d, word), hn::Set(d, -0.0F)));
               });
  // Adding kEdge wraps around, so that one comparison tests both ends.
  constexpr uint32_t kEdge = 1 << 20;
  const hn::ScalableTag<uint32_t> du;
  return Where(du, words, count, too_coarse, [du](auto word) HWY_ATTR {
    return hn::Lt(hn::Add(word, hn::Set(du, kEdge)), hn::Set(du, 2 * kEdge));
  });
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(LogQuantilesOfTails);
HWY_EXPORT(LogQuantilesOfWords);

namespace {

void DrawLogQuantiles(const WordSource& words, uint32_t draw,
                      const Block& block, bool gumbel, double* out) {
  BlockArray<double> tails;
  SignedTails(words, draw, block, tails.data());
  HWY_DYNAMIC_DISPATCH(LogQuantilesOfTails)
  (tails.data(), block.size, gumbel, out);
}

void DrawLogQuantiles(const WordSource& words, uint32_t draw,
                      const Block& block, bool gumbel, float* out) {
  BlockArray<uint32_t> first;
  BlockArray<int> positions;
  words.Words(draw, 0, block.runs, first.data());
  const size_t coarse = HWY_DYNAMIC_DISPATCH(LogQuantilesOfWords)(
      first.data(), block.size, gumbel, out, positions.data());
  for (const int position : positions.first(coarse)) {
    const Run single = {block.IndexAt(position), 1};
    double wide = 0;
    DrawLogQuantiles(words, draw, {{&single, 1}, 1}, gumbel, &wide);
    out[position] = static_cast<float>(wide);
  }
}

}  // namespace

void StandardExponentials(const WordSource& words, uint32_t draw,
                          const Block& block, float* out) {
  DrawLogQuantiles(words, draw, block, /*gumbel=*/false, out);
}

void StandardExponentials(const WordSource& words, uint32_t draw,
                          const Block& block, double* out) {
  DrawLogQuantiles(words, draw, block, /*gumbel=*/false, out);
}

void StandardGumbels(const WordSource& words, uint32_t draw, const Block& block,
                     float* out) {
  DrawLogQuantiles(words, draw, block, /*gumbel=*/true, out);
}

void StandardGumbels(const WordSource& words, uint32_t draw, const Block& block,
                     double* out) {
  DrawLogQuantiles(words, draw, block, /*gumbel=*/true, out);
}

}  // namespace tensorwell
#endif
