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

// Each lane's series at x, in the order of Polynomial, from the row that starts
// at table + rows[lane]. Loading whole rows costs a fraction of a gather per
// term.
template <int kTerms, class D, typename T>
HWY_INLINE hn::Vec<D> SumRows(D d, const T* table, const uint32_t* rows,
                              hn::Vec<D> x) {
#if HWY_TARGET == HWY_SCALAR
  return Polynomial<kTerms>(
      x, [&](int k) HWY_ATTR { return hn::Set(d, table[rows[0] + k]); });
#else
  const auto transpose = [](auto tag, auto a, auto b, auto& first,
                            auto& second) HWY_ATTR {
    first = hn::BitCast(D(), hn::InterleaveLower(tag, hn::BitCast(tag, a),
                                                 hn::BitCast(tag, b)));
    second = hn::BitCast(D(), hn::InterleaveUpper(tag, hn::BitCast(tag, a),
                                                  hn::BitCast(tag, b)));
  };
  if constexpr (std::is_same_v<T, double>) {
    // A block holds an even and an odd term, so both chains run as they lie.
    const auto chains = [&](const uint32_t* row, auto square) HWY_ATTR {
      auto sums = LoadBlocks(d, table + kTerms - 2, row);
#pragma GCC unroll 4
      for (int k = kTerms - 4; k >= 0; k -= 2) {
        sums = hn::Add(hn::Mul(sums, square), LoadBlocks(d, table + k, row));
      }
      return sums;
    };
    const auto square = hn::Mul(x, x);
    hn::Vec<D> squares[2], even, odd;
    transpose(d, square, square, squares[0], squares[1]);
    transpose(d, chains(rows, squares[0]), chains(rows + 1, squares[1]), even,
              odd);
    return hn::Add(even, hn::Mul(odd, x));
  } else {
    hn::Vec<D> pairs[4], terms[kTerms];
    transpose(d, LoadBlocks(d, table, rows), LoadBlocks(d, table, rows + 1),
              pairs[0], pairs[1]);
    transpose(d, LoadBlocks(d, table, rows + 2), LoadBlocks(d, table, rows + 3),
              pairs[2], pairs[3]);
    const hn::Repartition<double, D> wide;
    transpose(wide, pairs[0], pairs[2], terms[0], terms[1]);
    transpose(wide, pairs[1], pairs[3], terms[2], terms[3]);
    return Polynomial<kTerms>(x, [&](int k) HWY_ATTR { return terms[k]; });
  }
#endif
}

// Writes the quantiles of signed tails. Those below the grid come out wrong; it
// lists them in `below` and returns their number.
template <typename T>
HWY_INLINE size_t QuantilesOnGrid(const T* tails, size_t count, T* out,
                                  int* below) {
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

  const T* table = &Grid::Get().terms[0][0];
  const auto write = [&](const T* from, const uint32_t* their_rows,
                         T* to) HWY_ATTR {
    const auto tail = hn::LoadU(d, from);
    const auto point =
        hn::And(round_up(tail), hn::Set(du, ~Bits{0} << kDropped));
    const auto z = SumRows<Grid::kTerms>(
        d, table, their_rows, hn::Sub(hn::BitCast(d, point), hn::Abs(tail)));
    hn::StoreU(hn::CopySignToAbs(z, tail), d, to);
  };
  size_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    write(tails + done, &rows[done], out + done);
  }
  if (done < count) {
    Padded<T, kLanes> last(tails + done, count - done);
    write(last.values,
          Padded<uint32_t, kLanes>(&rows[done], count - done).values,
          last.values);
    std::copy_n(last.values, count - done, out + done);
  }
  return below_count;
}

HWY_FLATTEN size_t QuantilesOfTails(const double* tails, size_t count,
                                    double* out, int* below) {
  return QuantilesOnGrid(tails, count, out, below);
}

HWY_FLATTEN size_t QuantilesOfWords(const uint32_t* words, size_t count,
                                    float* out, int* below) {
  const hn::ScalableTag<float> d;
  BlockArray<float> tails;
  Map(
      d, count, tails.data(),
      [d](auto word) HWY_ATTR {
        const auto folded = hn::Xor(word, hn::BroadcastSignBit(word));
        return hn::Or(hn::Mul(hn::ConvertTo(d, folded), hn::Set(d, 0x1p-32F)),
                      hn::AndNot(hn::BitCast(d, word), hn::Set(d, -0.0F)));
      },
      reinterpret_cast<const int32_t*>(words));
  return QuantilesOnGrid(tails.data(), count, out, below);
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {

HWY_EXPORT(QuantilesOfTails);
HWY_EXPORT(QuantilesOfWords);

void NormalsFromSignedTails(absl::Span<const double> tails, double* out) {
  BlockArray<int> positions;
  const size_t below = HWY_DYNAMIC_DISPATCH(QuantilesOfTails)(
      tails.data(), tails.size(), out, positions.data());
  if (below == 0) return;
  BlockArray<double> far;
  for (size_t k = 0; k < below; ++k) far[k] = std::abs(tails[positions[k]]);
  portable::NormalQuantileEach(far.first(below));
  for (size_t k = 0; k < below; ++k) {
    out[positions[k]] = std::copysign(far[k], tails[positions[k]]);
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
  // Written during the long last pass, a cold `out` costs next to nothing.
  BlockArray<double> tails;
  SignedTails(words, draw, block, tails.data());
  NormalsFromSignedTails(tails.first(block.size), out);
}

}  // namespace tensorwell
#endif
