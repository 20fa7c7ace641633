// The normal quantile with no logarithm and no division: a tail's leading bits
// pick a point of a grid, and a short Taylor series goes the rest of the way.
#include "core/random/normal.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

#include "core/random/block.h"
#include "core/random/fraction.h"
#include "core/random/math.h"
#include "core/random/quantile_grid.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/random/normal.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR
// Fills each 128-bit block of a vector from the row of that block's first lane.
template <class D, typename T>
HWY_INLINE hn::Vec<D> LoadBlocks(D d, const T* table, const uint32_t* rows) {
  constexpr size_t kLanes = hn::MaxLanes(D());
  if constexpr (kLanes * sizeof(T) == 16) {
    return hn::Load(d, table + rows[0]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadBlocks(half, table, rows + kLanes / 2),
                       LoadBlocks(half, table, rows));
  }
}
#endif

// Loads each lane's row, which starts at table + rows[lane]. Whole rows and a
// transpose cost a fraction of a gather per term.
template <class D, typename T, int kTerms>
HWY_INLINE void LoadRows(D d, const T* table, const uint32_t* rows,
                         hn::Vec<D> (&terms)[kTerms]) {
#if HWY_TARGET == HWY_SCALAR
  for (int k = 0; k < kTerms; ++k) terms[k] = hn::Set(d, table[rows[0] + k]);
#else
  const auto transpose = [](auto tag, auto a, auto b, auto& first,
                            auto& second) HWY_ATTR {
    first = hn::BitCast(D(), hn::InterleaveLower(tag, hn::BitCast(tag, a),
                                                 hn::BitCast(tag, b)));
    second = hn::BitCast(D(), hn::InterleaveUpper(tag, hn::BitCast(tag, a),
                                                  hn::BitCast(tag, b)));
  };
  if constexpr (std::is_same_v<T, double>) {
#pragma GCC unroll 4
    for (int k = 0; k < kTerms; k += 2) {
      transpose(d, LoadBlocks(d, table + k, rows),
                LoadBlocks(d, table + k, rows + 1), terms[k], terms[k + 1]);
    }
  } else {
    hn::Vec<D> pairs[4];
    transpose(d, LoadBlocks(d, table, rows), LoadBlocks(d, table, rows + 1),
              pairs[0], pairs[1]);
    transpose(d, LoadBlocks(d, table, rows + 2), LoadBlocks(d, table, rows + 3),
              pairs[2], pairs[3]);
    const hn::Repartition<double, D> wide;
    transpose(wide, pairs[0], pairs[2], terms[0], terms[1]);
    transpose(wide, pairs[1], pairs[3], terms[2], terms[3]);
  }
#endif
}

// Replaces signed tails by their quantiles. Those below the grid it leaves
// alone and lists in `below`, returning their number.
template <typename T>
HWY_INLINE size_t QuantilesOnGrid(T* tails, size_t count, int* below) {
  using Grid = QuantileGrid<T>;
  using D = hn::ScalableTag<T>;
  using Bits = hwy::MakeUnsigned<T>;
  constexpr size_t kLanes = hn::MaxLanes(D());
  constexpr int kDropped = hwy::MantissaBits<T>() - Grid::kBitsPerOctave;
  constexpr auto kLowestRow =
      static_cast<uint32_t>(std::bit_cast<Bits>(Grid::kLowest) >> kDropped);
  const D d;
  const hn::RebindToUnsigned<D> du;
  const hn::Rebind<uint32_t, D> d_row;
  // The bits of a tail's nearest point, but for the ones to be dropped.
  const auto round_up = [du](auto tail) HWY_ATTR {
    return hn::Add(hn::BitCast(du, hn::Abs(tail)),
                   hn::Set(du, Bits{1} << (kDropped - 1)));
  };

  BlockArray<uint32_t> rows;
  Map(
      d, count, rows.data(),
      [&](auto tail) HWY_ATTR {
        const auto point = hn::ShiftRight<kDropped>(round_up(tail));
        hn::Vec<decltype(d_row)> row;
        if constexpr (sizeof(T) == 4) {
          row = point;
        } else {
          row = hn::TruncateTo(d_row, point);
        }
        row = hn::Sub(hn::Max(row, hn::Set(d_row, kLowestRow)),
                      hn::Set(d_row, kLowestRow));
        return hn::ShiftLeft<std::countr_zero(unsigned{Grid::kTerms})>(row);
      },
      tails);
  const hn::ScalableTag<uint32_t> d_rows;
  const size_t below_count = WhereRarely(
      d_rows, rows.data(), count, below,
      [d_rows](auto row) HWY_ATTR { return hn::Eq(row, hn::Zero(d_rows)); });
  BlockArray<T> kept;
  for (size_t k = 0; k < below_count; ++k) kept[k] = tails[below[k]];

  const T* table = &Grid::Get().terms[0][0];
  const auto replace = [&](T* values, const uint32_t* their_rows) HWY_ATTR {
    const auto tail = hn::LoadU(d, values);
    const auto point =
        hn::And(round_up(tail), hn::Set(du, ~Bits{0} << kDropped));
    hn::Vec<D> terms[Grid::kTerms];
    LoadRows(d, table, their_rows, terms);
    const auto z =
        Polynomial<Grid::kTerms>(hn::Sub(hn::BitCast(d, point), hn::Abs(tail)),
                                 [&](int k) HWY_ATTR { return terms[k]; });
    hn::StoreU(hn::CopySignToAbs(z, tail), d, values);
  };
  size_t done = 0;
  for (; done + kLanes <= count; done += kLanes)
    replace(tails + done, &rows[done]);
  if (done < count) {
    Padded<T, kLanes> last(tails + done, count - done);
    replace(last.values,
            Padded<uint32_t, kLanes>(&rows[done], count - done).values);
    std::copy_n(last.values, count - done, tails + done);
  }
  for (size_t k = 0; k < below_count; ++k) tails[below[k]] = kept[k];
  return below_count;
}

HWY_FLATTEN size_t QuantilesOfTails(double* tails, size_t count, int* below) {
  return QuantilesOnGrid(tails, count, below);
}

HWY_FLATTEN size_t QuantilesOfWords(const uint32_t* words, size_t count,
                                    float* out, int* below) {
  const hn::ScalableTag<float> d;
  Map(
      d, count, out,
      [d](auto word) HWY_ATTR {
        const auto folded = hn::Xor(word, hn::BroadcastSignBit(word));
        return hn::Or(hn::Mul(hn::ConvertTo(d, folded), hn::Set(d, 0x1p-32F)),
                      hn::AndNot(hn::BitCast(d, word), hn::Set(d, -0.0F)));
      },
      reinterpret_cast<const int32_t*>(words));
  return QuantilesOnGrid(out, count, below);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(QuantilesOfTails);
HWY_EXPORT(QuantilesOfWords);

void NormalsFromSignedTails(absl::Span<double> tails) {
  BlockArray<int> positions;
  const size_t below = HWY_DYNAMIC_DISPATCH(QuantilesOfTails)(
      tails.data(), tails.size(), positions.data());
  if (below == 0) return;
  BlockArray<double> far;
  for (size_t k = 0; k < below; ++k) far[k] = std::abs(tails[positions[k]]);
  portable::NormalQuantileEach(far.first(below));
  for (size_t k = 0; k < below; ++k) {
    tails[positions[k]] = std::copysign(far[k], tails[positions[k]]);
  }
}

void StandardNormals(const WordSource& words, uint32_t draw,
                     absl::Span<const Run> runs, float* out) {
  const Block block = Block::Of(runs);
  BlockArray<uint32_t> first;
  BlockArray<int> positions;
  words.Words(draw, 0, runs, first.data());
  const size_t below = HWY_DYNAMIC_DISPATCH(QuantilesOfWords)(
      first.data(), block.size, out, positions.data());
  // Beyond 3.67 sigma one word is too coarse: these are the float64 value,
  // rounded.
  for (const int position : positions.first(below)) {
    const Run single = {block.IndexAt(position), 1};
    double wide = 0;
    StandardNormals(words, draw, {&single, 1}, &wide);
    out[position] = static_cast<float>(wide);
  }
}

void StandardNormals(const WordSource& words, uint32_t draw,
                     absl::Span<const Run> runs, double* out) {
  const Block block = Block::Of(runs);
  SignedTails(words, draw, block, out);
  NormalsFromSignedTails(absl::MakeSpan(out, block.size));
}

}  // namespace tensorwell
#endif
