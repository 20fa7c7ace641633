// Computes the normal quantile with no logarithm and no division. A tail
// probability is rounded to the nearest point of a grid (quantile_grid.h), and
// the Taylor series stored for that point is summed at the difference.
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
// Loads a vector in 128-bit pieces. The piece that starts at lane k is read
// from table + rows[k].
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

// Evaluates another polynomial in each lane: the one whose coefficients start
// at table + rows[lane]. The operations are those of Polynomial, in the same
// order. It loads rows in 128-bit pieces and transposes them, which is much
// faster than a gather instruction for each term.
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
    // A piece holds one even and one odd coefficient of a row, so Polynomial's
    // two chains run side by side in it, and only their sums are transposed.
    // `chains` runs once for the rows of even lanes, and once for the odd.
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
    // A piece holds a whole row of four floats. A 4 x 4 transposition gives one
    // vector per term.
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

// Writes the quantiles of signed tails. Tails that round to the grid's lowest
// point or less get a wrong value, which the caller must replace: their
// positions go to `below`, and their number is returned.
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
  // Adds half a grid step to the bits of |tail|. Dropping the low kDropped bits
  // of the sum then gives the nearest point of the grid.
  const auto round_up = [du](auto tail) HWY_ATTR {
    return hn::Add(hn::BitCast(du, hn::Abs(tail)),
                   hn::Set(du, Bits{1} << (kDropped - 1)));
  };

  // First pass: where each tail's row starts in the table.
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

  // Second pass: sum each row's series at point - |tail|.
  const T* table = &Grid::Get().terms[0][0];
  const auto write = [&](const T* from, const uint32_t* their_rows, T* to)
      HWY_ATTR __attribute__((always_inline)) {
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

// The float32 quantiles, from the first word of u alone.
HWY_FLATTEN size_t QuantilesOfWords(const uint32_t* words, size_t count,
                                    float* out, int* below) {
  const hn::ScalableTag<float> d;
  BlockArray<float> tails;
  Map(
      d, count, tails.data(),
      [d](auto word) HWY_ATTR {
        // The signed tail. If the word's top bit is set, u >= 1/2, and flipping
        // all bits gives 1 - u. Otherwise the tail is u with a minus sign.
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
  // Beyond 3.67 standard deviations, one word gives too few digits of the tail.
  // Those elements are computed in float64 and then rounded.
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
  // The tails get a buffer of their own, since `out` may not be in the cache.
  // The last pass has enough arithmetic to hide the wait for that memory.
  BlockArray<double> tails;
  SignedTails(words, draw, block, tails.data());
  NormalsFromSignedTails(tails.first(block.size), out);
}

}  // namespace tensorwell
#endif
