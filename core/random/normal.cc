#include "core/random/normal.h"

#include "core/random/block.h"
#include "core/random/fraction.h"
#include "core/random/math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/normal.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;

// A folded word below this lies past the eight octaves that have a polynomial.
constexpr int32_t kFirstOctave = 1 << 23;

// The tail probability, times 2^32.
HWY_INLINE hn::Vec<Ints> Fold(hn::Vec<Ints> word) {
  return hn::Xor(word, hn::BroadcastSignBit(word));
}

// Each lane's entry of an eight-entry table.
HWY_INLINE hn::Vec<Floats> LookUp(const float (&table)[8], hn::Vec<Ints> index) {
  const Floats d;
#if HWY_TARGET == HWY_AVX2
  return hn::TableLookupLanes(hn::Load(d, table), hn::IndicesFromVec(d, index));
#elif HWY_TARGET == HWY_AVX3
  const auto half = hn::Load(hn::Half<Floats>(), table);
  return hn::TableLookupLanes(hn::Combine(d, half, half),
                              hn::IndicesFromVec(d, index));
#else
  return hn::GatherIndex(d, table, index);
#endif
}

// No logarithm: the tail's exponent picks a polynomial in its mantissa. Returns
// how many elements lie past the polynomials, and lists them.
HWY_FLATTEN size_t QuantilesByOctave(const uint32_t* words, size_t count, float* out,
                         int* past) {
  const Floats d;
  const Ints di;
  const auto* signed_words = reinterpret_cast<const int32_t*>(words);
  Map(d, count, out,
      [d, di](auto word) HWY_ATTR {
        // The cap keeps rounding from reaching a ninth octave.
        const auto bits = hn::BitCast(
            di, hn::ConvertTo(d, hn::Min(Fold(word), hn::Set(di, 0x7FFFFF80))));
        const auto octave =
            hn::And(hn::Sub(hn::ShiftRight<23>(bits), hn::Set(di, 127 + 23)),
                    hn::Set(di, 7));
        const auto mantissa =
            hn::Or(hn::BitCast(d, hn::And(bits, hn::Set(di, 0x7FFFFF))),
                   hn::Set(d, 1));
        const auto z = Polynomial<8>(
            hn::Sub(hn::Set(d, 2), mantissa), [octave](int k) HWY_ATTR {
              return LookUp(portable::kOctaves[k], octave);
            });
        return hn::Or(z, hn::AndNot(hn::BitCast(d, word), hn::Set(d, -0.0F)));
      },
      signed_words);
  return Where(di, signed_words, count, past, [di](auto word) HWY_ATTR {
    return hn::Lt(Fold(word), hn::Set(di, kFirstOctave));
  });
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(QuantilesByOctave);

void StandardNormals(const WordSource& words, uint32_t draw,
                     absl::Span<const Run> runs, float* out) {
  const Block block = Block::Of(runs);
  BlockArray<uint32_t> first;
  BlockArray<int> positions;
  words.Words(draw, 0, runs, first.data());
  const size_t past = HWY_DYNAMIC_DISPATCH(QuantilesByOctave)(
      first.data(), block.size, out, positions.data());

  // One element in 256 lies beyond 2.9 sigma; it is the float64 value, rounded.
  constexpr size_t kBatch = 16;
  for (size_t done = 0; done < past; done += kBatch) {
    const absl::Span<const int> batch =
        positions.first(past).subspan(done, kBatch);
    int64_t indices[kBatch];
    Run singles[kBatch];
    double wide[kBatch];
    block.IndicesAt(batch, indices);
    for (size_t k = 0; k < batch.size(); ++k) singles[k] = {indices[k], 1};
    StandardNormals(words, draw, {singles, batch.size()}, wide);
    for (size_t k = 0; k < batch.size(); ++k) {
      out[batch[k]] = static_cast<float>(wide[k]);
    }
  }
}

void StandardNormals(const WordSource& words, uint32_t draw,
                     absl::Span<const Run> runs, double* out) {
  const Block block = Block::Of(runs);
  SignedTails(words, draw, block, out);
  portable::NormalQuantileOfTails(absl::MakeSpan(out, block.size));
}

}  // namespace tensorwell
#endif
