#include "core/random/discrete.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/numeric/int128.h"
#include "core/random/exact.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/discrete.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/simd/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

using Words = hn::ScalableTag<uint32_t>;

// The first word of u nearly always decides the result, so the kernels read no
// other. An element whose result the later words could change is called open.
// Each kernel lists the positions of those in `open` and returns their number,
// and the caller computes them again with exact.h.

// low + floor(n * word / 2^32). Later words add less than n to n * word, so an
// element is open if the product's low 32 bits are within n of carrying.
size_t ScaleWords(const uint32_t* words, size_t count, uint64_t low, uint32_t n,
                  uint64_t* out, int* open) {
  const hn::ScalableTag<uint64_t> d;
  const Words dw;
  Map(
      d, count, out,
      [=](auto word) HWY_ATTR {
#if HWY_TARGET != HWY_SCALAR
        const auto even_lanes = hn::BitCast(dw, hn::PromoteTo(d, word));
#else
        const auto even_lanes = word;
#endif
        return hn::Add(
            hn::ShiftRight<32>(hn::MulEven(even_lanes, hn::Set(dw, n))),
            hn::Set(d, low));
      },
      words);
  return WhereRarely(dw, words, count, open, [=](auto word) HWY_ATTR {
    return hn::Gt(hn::Mul(word, hn::Set(dw, n)), hn::Set(dw, 0 - n));
  });
}

// Writes 1 where word < digit, else 0. It compares only the upper 16 bits, so
// that a vector holds twice as many elements. Where those are equal, the
// element is open.
size_t CompareWords(const uint32_t* words, size_t count, uint32_t digit,
                    uint8_t* out, int* open) {
  const Words d;
  const auto half = static_cast<uint16_t>(digit >> 16);
  size_t done = 0;
  bool tied = false;
#if HWY_TARGET != HWY_SCALAR
  constexpr size_t kLanes = hn::MaxLanes(Words());
  const hn::Repartition<uint16_t, Words> d16;
  const hn::Repartition<uint8_t, Words> d8;
  auto ties = hn::FirstN(d16, 0);
  const auto below = [&](const uint32_t* at) HWY_ATTR {
    const auto halves =
        hn::ConcatOdd(d16, hn::BitCast(d16, hn::LoadU(d, at + kLanes)),
                      hn::BitCast(d16, hn::LoadU(d, at)));
    ties = hn::Or(ties, hn::Eq(halves, hn::Set(d16, half)));
    return hn::BitCast(d8,
                       hn::IfThenElseZero(hn::Lt(halves, hn::Set(d16, half)),
                                          hn::Set(d16, 1)));
  };
  for (; done + 4 * kLanes <= count; done += 4 * kLanes) {
    const auto lower = below(words + done);
    const auto upper = below(words + done + 2 * kLanes);
    hn::StoreU(hn::ConcatEven(d8, upper, lower), d8, out + done);
  }
  tied = !hn::AllFalse(d16, ties);
#endif
  for (; done < count; ++done) {
    out[done] = words[done] >> 16 < half;
    tied |= words[done] >> 16 == half;
  }
  if (!tied) return 0;
  return Where(d, words, count, open, [=](auto word) HWY_ATTR {
    return hn::Eq(hn::ShiftRight<16>(word), hn::Set(d, half));
  });
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {
namespace {

// ScaleWords for any n = span_at(position) + 1 up to 2^64, from two words of u.
// Where those would leave many elements open, `third` adds another; n must then
// be below 2^64.
template <typename SpanAt>
size_t ScaleWide(const WordSource& words, uint32_t draw, const Block& block,
                 uint64_t low, SpanAt span_at, bool third, uint64_t* out,
                 int* open) {
  BlockArray<uint32_t> planes[3];
  for (uint32_t plane = 0; plane < (third ? 3 : 2); ++plane) {
    words.Words(draw, plane, block.runs, planes[plane].data());
  }
  size_t count = 0;
  for (int k = 0; k < block.size; ++k) {
    const uint64_t span = span_at(k);
    const uint64_t bits = uint64_t{planes[0][k]} << 32 | planes[1][k];
    absl::uint128 product = absl::uint128{span} * bits + bits;
    if (third) product += (absl::uint128{span + 1} * planes[2][k]) >> 32;
    out[k] = low + absl::Uint128High64(product);
    // The most that the words not read can add to the product's low 64 bits.
    const uint64_t unread = third ? (span >> 32) + 2 : span;
    if (absl::Uint128Low64(product) > ~unread) open[count++] = k;
  }
  return count;
}

// From this span on, two words leave many elements open.
constexpr uint64_t kThreeWordSpan = uint64_t{1} << 52;

}  // namespace

HWY_EXPORT(ScaleWords);
HWY_EXPORT(CompareWords);

void UniformIntegers(const WordSource& words, uint32_t draw, const Block& block,
                     uint64_t low, uint64_t span, uint64_t* out) {
  BlockArray<int> positions;
  size_t open = 0;
  // With n = span + 1 values, one word leaves about n in 2^32 elements open,
  // and none if n is a power of two. So it is enough for such an n, or a small
  // one.
  if (span < (1 << 24) ||
      (span < UINT32_MAX && std::has_single_bit(span + 1))) {
    BlockArray<uint32_t> first;
    words.Words(draw, 0, block.runs, first.data());
    open = HWY_DYNAMIC_DISPATCH(ScaleWords)(first.data(), block.size, low,
                                            static_cast<uint32_t>(span + 1),
                                            out, positions.data());
  } else {
    const bool third = span >= kThreeWordSpan && (span & (span + 1)) != 0;
    open = ScaleWide(
        words, draw, block, low, [span](int) { return span; }, third, out,
        positions.data());
  }
  for (const int position : positions.first(open)) {
    out[position] = low + absl::Uint128Low64(ScaleExactly(
                              absl::uint128{span} + 1,
                              {words, draw, block.IndexAt(position)}));
  }
}

void IntegersUpTo(const WordSource& words, uint32_t draw, const Block& block,
                  const uint64_t* spans, uint64_t max_span, uint64_t* out) {
  BlockArray<int> positions;
  const size_t open = ScaleWide(
      words, draw, block, 0, [spans](int k) { return spans[k]; },
      max_span >= kThreeWordSpan, out, positions.data());
  for (const int position : positions.first(open)) {
    out[position] = absl::Uint128Low64(ScaleExactly(
        spans[position] + 1, {words, draw, block.IndexAt(position)}));
  }
}

void BernoulliFlags(const WordSource& words, uint32_t draw, const Block& block,
                    double p, uint8_t* out) {
  BlockArray<uint32_t> first;
  BlockArray<int> positions;
  words.Words(draw, 0, block.runs, first.data());
  const auto digit = static_cast<uint32_t>(std::min(p * 0x1p32, 0x1p32 - 1));
  const size_t ties = HWY_DYNAMIC_DISPATCH(CompareWords)(
      first.data(), block.size, digit, out, positions.data());
  for (const int position : positions.first(ties)) {
    out[position] = IsBelow({words, draw, block.IndexAt(position)}, p);
  }
}

void BernoulliFlags(const WordSource& words, uint32_t draw, const Block& block,
                    const double* p, uint8_t* out) {
  BlockArray<uint32_t> first;
  words.Words(draw, 0, block.runs, first.data());
  for (int k = 0; k < block.size; ++k) {
    const double margin = p[k] * 0x1p32 - first[k];
    out[k] = margin > 0;
    // With a margin from 0 to 1, the first word of u ties with that of p.
    if (std::abs(margin - 0.5) <= 0.5) {
      out[k] = IsBelow({words, draw, block.IndexAt(k)}, p[k]);
    }
  }
}

}  // namespace tensorwell
#endif
