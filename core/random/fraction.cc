#include "core/random/fraction.h"

#include <algorithm>

#include "core/random/exact.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/fraction.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
using Words = hn::Rebind<uint32_t, Doubles>;
using Signed = hn::Rebind<int32_t, Doubles>;

// word - 2^31.
HWY_INLINE hn::Vec<Doubles> Centred(hn::Vec<Words> word) {
  return hn::PromoteTo(
      Doubles(),
      hn::BitCast(Signed(), hn::Xor(word, hn::Set(Words(), 0x80000000))));
}

// (high + low / 2^32) * scale, rounded once, for a power of two `scale`.
HWY_INLINE hn::Vec<Doubles> Join(hn::Vec<Doubles> high, hn::Vec<Words> low,
                                 double scale) {
  const Doubles d;
  return hn::Mul(hn::Add(hn::Add(high, hn::Set(d, 0.5)),
                         hn::Mul(Centred(low), hn::Set(d, 0x1p-32))),
                 hn::Set(d, scale));
}

void CentreTwoWords(const uint32_t* first, const uint32_t* second, size_t count,
                    double* out) {
  Map(
      Doubles(), count, out,
      [](auto high, auto low)
          HWY_ATTR { return Join(Centred(high), low, 0x1p-31); },
      first, second);
}

// Writes the signed tails of u from its first two words. A tail below 2^-20
// needs more words: the positions of those go to `too_coarse`, and their number
// is returned.
size_t FoldTwoWords(const uint32_t* first, const uint32_t* second, size_t count,
                    double* out, int* too_coarse) {
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> bits;
  // Read the two words as one signed 64-bit integer s. The signed tail is then
  // -s / 2^64 if u is below 1/2, and (-s - 1) / 2^64 otherwise.
  //
  // The words become doubles by being put into the mantissa of a constant. The
  // last mantissa bit of 2^20 is worth 2^-32, and that of 2^-12 is worth 2^-64:
  //
  //   high = 2^20 + 1/2 + (the first word, as a signed integer) / 2^32
  //   low  = 2^-12 + (the second word, plus 1 if u >= 1/2) / 2^64
  //
  // Subtracting both from the sum of the constants leaves the signed tail, and
  // only the last subtraction rounds.
  Map(
      d, count, out,
      [=](auto first_word, auto second_word) HWY_ATTR {
        const auto word = hn::PromoteTo(bits, first_word);
        const auto high =
            hn::Xor(hn::BitCast(d, word), hn::Set(d, 0x1p20 + 0.5));
        const auto low = hn::Add(
            hn::Add(hn::PromoteTo(bits, second_word), hn::ShiftRight<31>(word)),
            hn::BitCast(bits, hn::Set(d, 0x1p-12)));
        return hn::Sub(hn::Sub(hn::Set(d, 0x1p20 + 0.5 + 0x1p-12), high),
                       hn::BitCast(d, low));
      },
      first, second);
  // Finds first words within kEdge of 0 or of 2^32. Adding kEdge wraps around,
  // so that one comparison tests both ends.
  constexpr uint32_t kEdge = 1 << 12;
  const hn::ScalableTag<uint32_t> du;
  return WhereRarely(du, first, count, too_coarse, [du](auto word) HWY_ATTR {
    return hn::Lt(hn::Add(word, hn::Set(du, kEdge)), hn::Set(du, 2 * kEdge));
  });
}

void NarrowTails(double below, double mass, double above, double* tails,
                 size_t count) {
  const Doubles d;
  Map(
      d, count, tails,
      [=](auto tail) HWY_ATTR {
        // `rest` is 1 - u. The new u is `lower`, and 1 minus it is `upper`.
        // Each is computed from its own end, so that the smaller keeps its
        // digits.
        const auto lower_half = hn::Lt(tail, hn::Zero(d));
        const auto u =
            hn::Sub(hn::IfThenZeroElse(lower_half, hn::Set(d, 1)), tail);
        const auto rest =
            hn::Add(hn::IfThenElseZero(lower_half, hn::Set(d, 1)), tail);
        const auto lower =
            hn::Add(hn::Set(d, below), hn::Mul(u, hn::Set(d, mass)));
        const auto upper =
            hn::Add(hn::Set(d, above), hn::Mul(rest, hn::Set(d, mass)));
        return hn::CopySign(KeepWithin(hn::Min(lower, upper),
                                       hn::Set(d, 0x1p-1074), hn::Set(d, 0.5)),
                            hn::Sub(lower, upper));
      },
      tails);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {
namespace {

// The signed tail of a u very near 0 or 1. It skips the tail's leading words of
// 0, and reads three words from there.
double FarSignedTail(const Fraction& u) {
  const bool upper = u.Word(0) >> 31 != 0;
  const auto folded = [&](uint32_t plane) {
    return static_cast<double>(upper ? ~u.Word(plane) : u.Word(plane));
  };
  constexpr uint32_t kLastLeadingPlane = 30;
  uint32_t plane = 0;
  double scale = 0x1p-32;
  for (; plane < kLastLeadingPlane && folded(plane) == 0; ++plane) {
    scale *= 0x1p-32;
  }
  const double digits = folded(plane) + (folded(plane + 1) * 0x1p-32 +
                                         folded(plane + 2) * 0x1p-64);
  const double tail = std::max(digits * scale, 0x1p-1022);
  return upper ? tail : -tail;
}

}  // namespace

HWY_EXPORT(CentreTwoWords);
HWY_EXPORT(FoldTwoWords);
HWY_EXPORT(NarrowTails);

void CentredFractions(const WordSource& words, uint32_t draw,
                      const Block& block, double* out) {
  BlockArray<uint32_t> first, second;
  words.Words(draw, 0, block.runs, first.data());
  words.Words(draw, 1, block.runs, second.data());
  HWY_DYNAMIC_DISPATCH(CentreTwoWords)
  (first.data(), second.data(), block.size, out);
}

void SignedTails(const WordSource& words, uint32_t draw, const Block& block,
                 double* out) {
  BlockArray<uint32_t> first, second;
  BlockArray<int> positions;
  words.Words(draw, 0, block.runs, first.data());
  words.Words(draw, 1, block.runs, second.data());
  const size_t far = HWY_DYNAMIC_DISPATCH(FoldTwoWords)(
      first.data(), second.data(), block.size, out, positions.data());
  for (const int position : positions.first(far)) {
    out[position] = FarSignedTail({words, draw, block.IndexAt(position)});
  }
}

void NarrowSignedTails(double below, double mass, double above,
                       absl::Span<double> tails) {
  HWY_DYNAMIC_DISPATCH(NarrowTails)
  (below, mass, above, tails.data(), tails.size());
}

}  // namespace tensorwell
#endif
