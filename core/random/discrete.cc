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

// Each kernel returns how many elements the first word leaves open, and lists
// them in `open`.

size_t ScaleWords(const uint32_t* words, size_t count, uint64_t low, uint32_t n,
                  uint64_t* out, int* open) {
  const hn::ScalableTag<uint64_t> d;
  const Words dw;
  Map(d, count, out,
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
  return Where(dw, words, count, open, [=](auto word) HWY_ATTR {
    return hn::Gt(hn::Mul(word, hn::Set(dw, n)), hn::Set(dw, 0 - n));
  });
}

size_t CompareWords(uint32_t* words, size_t count, uint32_t digit, int* open) {
  const Words d;
  const size_t ties = Where(d, words, count, open, [=](auto word) HWY_ATTR {
    return hn::Eq(word, hn::Set(d, digit));
  });
  Map(d, count, words,
      [=](auto word) HWY_ATTR {
        return hn::VecFromMask(d, hn::Lt(word, hn::Set(d, digit)));
      },
      words);
  return ties;
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {
namespace {

uint32_t MaskOf(bool condition) { return condition ? ~uint32_t{0} : 0; }

// floor(n * u) from three planes. Returns how many that leaves open.
size_t ScaleWide(const WordSource& words, uint32_t draw, const Block& block,
                 uint64_t low, uint64_t span, uint64_t* out, int* open) {
  BlockArray<uint32_t> planes[3];
  // The third plane is read only where two would leave many elements open.
  const bool third = span >> 52 != 0 && (span & (span + 1)) != 0;
  for (uint32_t plane = 0; plane < (third ? 3 : 2); ++plane) {
    words.Words(draw, plane, block.runs, planes[plane].data());
  }
  const uint64_t unread = third ? (span >> 32) + 2 : span;
  size_t count = 0;
  for (int k = 0; k < block.size; ++k) {
    const uint64_t bits = uint64_t{planes[0][k]} << 32 | planes[1][k];
    absl::uint128 product = absl::uint128{span} * bits + bits;
    if (third) product += (absl::uint128{span + 1} * planes[2][k]) >> 32;
    out[k] = low + absl::Uint128High64(product);
    if (absl::Uint128Low64(product) > ~unread) open[count++] = k;
  }
  return count;
}

}  // namespace

HWY_EXPORT(ScaleWords);
HWY_EXPORT(CompareWords);

void UniformIntegers(const WordSource& words, uint32_t draw, const Block& block,
                     uint64_t low, uint64_t span, uint64_t* out) {
  BlockArray<int> positions;
  size_t open = 0;
  // One word leaves a share of n / 2^32 open, and none for a power of two.
  if (span < (1 << 24) || (span < UINT32_MAX && std::has_single_bit(span + 1))) {
    BlockArray<uint32_t> first;
    words.Words(draw, 0, block.runs, first.data());
    open = HWY_DYNAMIC_DISPATCH(ScaleWords)(first.data(), block.size, low,
                                            static_cast<uint32_t>(span + 1), out,
                                            positions.data());
  } else {
    open = ScaleWide(words, draw, block, low, span, out, positions.data());
  }
  for (const int position : positions.first(open)) {
    out[position] = low + absl::Uint128Low64(ScaleExactly(
                              absl::uint128{span} + 1,
                              {words, draw, block.IndexAt(position)}));
  }
}

void BernoulliMasks(const WordSource& words, uint32_t draw, const Block& block,
                    double p, uint32_t* out) {
  BlockArray<int> positions;
  words.Words(draw, 0, block.runs, out);
  const auto digit = static_cast<uint32_t>(std::min(p * 0x1p32, 0x1p32 - 1));
  const size_t ties = HWY_DYNAMIC_DISPATCH(CompareWords)(out, block.size, digit,
                                                         positions.data());
  for (const int position : positions.first(ties)) {
    out[position] = MaskOf(IsBelow({words, draw, block.IndexAt(position)}, p));
  }
}

void BernoulliMasks(const WordSource& words, uint32_t draw, const Block& block,
                    const double* p, uint32_t* out) {
  words.Words(draw, 0, block.runs, out);
  for (int k = 0; k < block.size; ++k) {
    const double margin = p[k] * 0x1p32 - out[k];
    out[k] = MaskOf(margin > 0);
    if (std::abs(margin - 0.5) <= 0.5) {
      out[k] = MaskOf(IsBelow({words, draw, block.IndexAt(k)}, p[k]));
    }
  }
}

}  // namespace tensorwell
#endif
