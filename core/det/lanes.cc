#include "core/det/lanes.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/det/lanes.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::det::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::ScalableTag<double>;
using Vector = hn::Vec<Doubles>;
using Mask = hn::Mask<Doubles>;
constexpr Doubles kDoubles;
constexpr hn::RebindToSigned<Doubles> kIntegers;
constexpr int64_t kLanes = hn::MaxLanes(kDoubles);
constexpr int64_t kMaxUnrolledOrder = 4;

#if HWY_TARGET != HWY_SCALAR
// Entries k and k + 1 of every second matrix of `starts`.
template <class D>
HWY_INLINE hn::Vec<D> LoadPairs(D d, const std::byte* const* starts,
                                int64_t k) {
  if constexpr (hn::MaxLanes(D()) == 2) {
    const auto* pair =
        reinterpret_cast<const uint8_t*>(starts[0]) + k * sizeof(double);
    return hn::BitCast(d, hn::LoadU(hn::Repartition<uint8_t, D>(), pair));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadPairs(half, starts + hn::MaxLanes(half), k),
                       LoadPairs(half, starts, k));
  }
}
#endif

// A ScaledDouble in each lane. Its factors must be normal.
class LaneProduct {
 public:
  HWY_INLINE LaneProduct()
      : mantissa_(hn::Set(kDoubles, 1)), exponent_(hn::Zero(kIntegers)) {}

  HWY_INLINE void MultiplyBy(Vector factor) {
    const Vector exponent_bits =
        hn::BitCast(kDoubles, hn::Set(kIntegers, int64_t{0x7FF} << 52));
    const Vector product = hn::Mul(mantissa_, factor);
    const auto biased = hn::ShiftRight<52>(
        hn::BitCast(kIntegers, hn::And(exponent_bits, product)));
    exponent_ = hn::Add(exponent_, hn::Sub(biased, hn::Set(kIntegers, 1023)));
    mantissa_ =
        hn::Or(hn::AndNot(exponent_bits, product), hn::Set(kDoubles, 1));
  }

  HWY_INLINE void Store(Mask is_zero, int64_t first, LaneResults& out) const {
    hn::Store(hn::IfThenZeroElse(is_zero, mantissa_), kDoubles,
              out.mantissa + first);
    hn::Store(exponent_, kIntegers, out.exponent + first);
  }

 private:
  Vector mantissa_;
  hn::Vec<decltype(kIntegers)> exponent_;
};

// kLanes matrices, one vector per entry.
class Group {
 public:
  Group(double* entries, int64_t order, bool watch_growth = false)
      : entries_(entries), order_(order), watch_growth_(watch_growth) {}

  // Lanes past `count` repeat the last matrix.
  HWY_INLINE void Fill(const std::byte* matrices, int64_t count) const {
    const std::byte* starts[kLanes];
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      starts[lane] = matrices + std::min(lane, count - 1) * order_ * order_ *
                                    sizeof(double);
    }
    const int64_t size = order_ * order_;
    int64_t k = 0;
#if HWY_TARGET != HWY_SCALAR
    for (; k + 2 <= size; k += 2) {
      const Vector even = LoadPairs(kDoubles, starts, k);
      const Vector odd = LoadPairs(kDoubles, starts + 1, k);
      hn::Store(hn::InterleaveLower(kDoubles, even, odd), kDoubles,
                entries_ + k * kLanes);
      hn::Store(hn::InterleaveUpper(kDoubles, even, odd), kDoubles,
                entries_ + (k + 1) * kLanes);
    }
#endif
    for (; k < size; ++k) {
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        std::memcpy(entries_ + k * kLanes + lane,
                    starts[lane] + k * sizeof(double), sizeof(double));
      }
    }
  }

  // Writes kLanes results from `first` on, but not their answers.
  HWY_INLINE void Eliminate(int64_t first, LaneResults& out) const {
    Vector sums[kMaxLaneOrder];  // Of the magnitudes in each column.
    const Vector norm = SumColumns(sums);
    if (order_ == 2) return CrossMultiply(norm, first, out);
    Vector smallest = norm;
    Mask small_pivot = hn::FirstN(kDoubles, 0);
    LaneProduct det;
#pragma GCC unroll 4
    for (int64_t k = 0; k < order_; ++k) {
      const Vector factor = EliminateColumnOfAnyOrder(k);
      const Vector size = hn::Abs(factor);
      smallest = hn::Min(smallest, size);
      if (k > 0) {
        small_pivot = hn::Or(small_pivot,
                             hn::Lt(size, Share(kLeastPivotOfColumn, sums[k])));
      }
      NoteEntryOfU(k, k, size);
      det.MultiplyBy(factor);
    }
    det.Store(hn::Eq(smallest, hn::Zero(kDoubles)), first, out);
    small_pivot =
        hn::Or(small_pivot, hn::Lt(smallest, Share(kLeastPivotOfNorm, norm)));
    hn::Store(Verdicts(IsStable(norm, sums), small_pivot), kIntegers,
              out.verdict + first);
  }

 private:
  // At order 2, ad - bc is as accurate as elimination and needs no division. A
  // tiny result has cancelled or underflowed, and counts as a small pivot.
  HWY_INLINE void CrossMultiply(Vector norm, int64_t first,
                                LaneResults& out) const {
    const Vector difference =
        hn::Sub(hn::Mul(Get(0, 0), Get(1, 1)), hn::Mul(Get(0, 1), Get(1, 0)));
    LaneProduct det;
    det.MultiplyBy(difference);
    det.Store(hn::Eq(difference, hn::Zero(kDoubles)), first, out);
    const Mask tiny = hn::Lt(hn::Abs(difference),
                             Share(kLeastPivotOfNorm, hn::Mul(norm, norm)));
    hn::Store(Verdicts(IsModerate(norm), tiny), kIntegers, out.verdict + first);
  }

  static HWY_INLINE Mask IsModerate(Vector norm) {
    return hn::And(hn::Gt(norm, hn::Set(kDoubles, kLeastNorm)),
                   hn::Lt(norm, hn::Set(kDoubles, kMostNorm)));
  }

  static HWY_INLINE Vector Share(double share, Vector whole) {
    return hn::Mul(hn::Set(kDoubles, share), whole);
  }

  static HWY_INLINE hn::Vec<decltype(kIntegers)> Verdicts(Mask stable,
                                                          Mask small_pivot) {
    return hn::IfThenElse(
        hn::RebindMask(kIntegers, stable),
        hn::IfThenElse(
            hn::RebindMask(kIntegers, small_pivot),
            hn::Set(kIntegers, static_cast<int64_t>(Verdict::kSmallPivot)),
            hn::Set(kIntegers, static_cast<int64_t>(Verdict::kSound))),
        hn::Set(kIntegers, static_cast<int64_t>(Verdict::kUnstable)));
  }

  // The first row is free after the first step, and keeps each column's
  // largest.
  HWY_INLINE void NoteEntryOfU(int64_t i, int64_t j, Vector entry) const {
    if (watch_growth_ && i >= kRowsWithoutGrowth) {
      hn::Store(hn::Max(Get(0, j), hn::Abs(entry)), kDoubles, At(0, j));
    }
  }

  HWY_INLINE Mask IsStable(Vector norm, const Vector* sums) const {
    Mask stable = IsModerate(norm);
    for (int64_t j = kRowsWithoutGrowth; watch_growth_ && j < order_; ++j) {
      stable = hn::And(stable, hn::Le(Get(0, j), Share(kMostGrowth, sums[j])));
    }
    return stable;
  }

  HWY_INLINE double* At(int64_t i, int64_t j) const {
    return entries_ + (i * order_ + j) * kLanes;
  }
  HWY_INLINE Vector Get(int64_t i, int64_t j) const {
    return hn::Load(kDoubles, At(i, j));
  }

  // Returns the sum of all magnitudes, which is not finite if an entry is not.
  HWY_INLINE Vector SumColumns(Vector* sums) const {
    Vector total = hn::Zero(kDoubles);
    for (int64_t j = 0; j < order_; ++j) {
      Vector column = hn::Zero(kDoubles);
      for (int64_t i = 0; i < order_; ++i) {
        column = hn::Add(column, hn::Abs(Get(i, j)));
      }
      sums[j] = column;
      total = hn::Add(total, column);
    }
    return total;
  }

  // Returns the pivot, negated in the lanes that exchanged two rows. Lanes
  // choose different rows, so an exchange is a blend on the way through the
  // update.
  HWY_INLINE Vector EliminateColumn(int64_t k) const {
    const Vector top = Get(k, k);
    Vector pivot = top;
    Vector largest = hn::Abs(top);
    Mask is_pivot_row[kMaxLaneOrder];
    for (int64_t i = k + 1; i < order_; ++i) {
      const Vector entry = Get(i, k);
      is_pivot_row[i] = hn::Gt(hn::Abs(entry), largest);
      pivot = hn::IfThenElse(is_pivot_row[i], entry, pivot);
      largest = hn::Max(largest, hn::Abs(entry));
    }

    const Vector divisor = hn::IfThenElse(hn::Eq(pivot, hn::Zero(kDoubles)),
                                          hn::Set(kDoubles, 1), pivot);
    Mask exchanged = hn::FirstN(kDoubles, 0);
    for (int64_t i = order_ - 1; i > k; --i) {
      is_pivot_row[i] = hn::AndNot(exchanged, is_pivot_row[i]);
      exchanged = hn::Or(exchanged, is_pivot_row[i]);
      hn::Store(
          hn::Div(hn::IfThenElse(is_pivot_row[i], top, Get(i, k)), divisor),
          kDoubles, At(i, k));
    }

    int64_t j = k + 1;
    for (; j + 4 <= order_; j += 4) Update<4>(k, j, is_pivot_row);
    for (; j < order_; ++j) Update<1>(k, j, is_pivot_row);
    return hn::IfThenElse(exchanged, hn::Neg(pivot), pivot);
  }

  HWY_INLINE Vector EliminateColumnOfAnyOrder(int64_t k) const {
    if (order_ <= kMaxUnrolledOrder) return EliminateColumn(k);
    return watch_growth_ ? EliminateColumnApart<true>(entries_, order_, k)
                         : EliminateColumnApart<false>(entries_, order_, k);
  }

  // Inlined, its inner loops would lose registers to the caller's constants.
  template <bool kWatchGrowth>
  static HWY_NOINLINE Vector EliminateColumnApart(double* entries,
                                                  int64_t order, int64_t k) {
    return Group(entries, order, kWatchGrowth).EliminateColumn(k);
  }

  // Applies step k to kWidth columns from column j on.
  template <int kWidth>
  HWY_INLINE void Update(int64_t k, int64_t j, const Mask* is_pivot_row) const {
    Vector top[kWidth], pivot_row[kWidth];
#pragma GCC unroll 4
    for (int c = 0; c < kWidth; ++c) top[c] = pivot_row[c] = Get(k, j + c);
    for (int64_t i = k + 1; i < order_; ++i) {
#pragma GCC unroll 4
      for (int c = 0; c < kWidth; ++c) {
        pivot_row[c] =
            hn::IfThenElse(is_pivot_row[i], Get(i, j + c), pivot_row[c]);
      }
    }
#pragma GCC unroll 4
    for (int c = 0; c < kWidth; ++c) NoteEntryOfU(k, j + c, pivot_row[c]);
    for (int64_t i = k + 1; i < order_; ++i) {
      const Mask exchanged = is_pivot_row[i];
      const Vector multiplier = Get(i, k);
#pragma GCC unroll 4
      for (int c = 0; c < kWidth; ++c) {
        const Vector entry = hn::IfThenElse(exchanged, top[c], Get(i, j + c));
        hn::Store(hn::Sub(entry, hn::Mul(multiplier, pivot_row[c])), kDoubles,
                  At(i, j + c));
      }
    }
  }

  double* entries_;
  int64_t order_;
  bool watch_growth_;
};

HWY_INLINE void Prefetch(const std::byte* doubles, int64_t count) {
  for (int64_t k = 0; k < count; k += 8)
    __builtin_prefetch(doubles + k * sizeof(double));
}

// Fills several groups before it eliminates them: a vector load that closely
// follows the stores of its lanes stalls.
HWY_INLINE void EliminateAll(const std::byte* matrices, int64_t order,
                             int64_t count, LaneResults& out,
                             bool watch_growth = false) {
  constexpr int64_t kCapacity = kMaxLaneOrder * kMaxLaneOrder;
  HWY_ALIGN double entries[kCapacity * kLanes];
  const int64_t size = order * order;
  const int64_t round = std::max<int64_t>(kCapacity / 4 / size, 1) * kLanes;
  for (int64_t first = 0; first < count; first += round) {
    const int64_t end = std::min(count, first + round);
    for (int64_t m = first; m < end; m += kLanes) {
      Group(entries + (m - first) * size, order)
          .Fill(matrices + m * size * sizeof(double), end - m);
    }
    for (int64_t m = first; m < end; m += kLanes) {
      if (m + round < count)
        Prefetch(matrices + (m + round) * size * sizeof(double),
                 std::min(kLanes, count - m - round) * size);
      Group(entries + (m - first) * size, order, watch_growth)
          .Eliminate(m, out);
    }
  }
}

void FinishAnswers(int64_t count, const LaneResults& results,
                   Answers<double>& out) {
  const auto whole = [](int64_t value) { return hn::Set(kIntegers, value); };
  auto all_plain = hn::FirstN(kIntegers, kLanes);
  for (int64_t m = 0; m < count; m += kLanes) {
    const Vector mantissa = hn::Load(kDoubles, results.mantissa + m);
    const auto exponent = hn::Load(kIntegers, results.exponent + m);
    const Vector det = hn::BitCast(
        kDoubles,
        hn::Add(hn::BitCast(kIntegers, mantissa), hn::ShiftLeft<52>(exponent)));
    hn::Store(det, kDoubles, out.det + m);
    hn::Store(hn::CopySign(hn::Set(kDoubles, 1), mantissa), kDoubles,
              out.sign + m);
    hn::Store(tensorwell::HWY_NAMESPACE::Log(kDoubles, hn::Abs(det)), kDoubles,
              out.log_abs_det + m);
    // As LaneResults::IsPlain.
    const auto is_sound = hn::Eq(hn::Load(kIntegers, results.verdict + m),
                                 whole(static_cast<int64_t>(Verdict::kSound)));
    const auto is_normal =
        hn::And(hn::Gt(exponent, whole(-1023)), hn::Lt(exponent, whole(1024)));
    all_plain = hn::And(all_plain, hn::And(is_sound, is_normal));
  }
  out.are_all_normal = hn::AllTrue(kIntegers, all_plain);
}

void EliminateAnyOrder(const std::byte* matrices, int64_t order, int64_t count,
                       LaneResults& out, Answers<double>& answers,
                       bool watch_growth) {
  // A constant order unrolls the loops.
  switch (order) {
    case 2:
      EliminateAll(matrices, 2, count, out);
      break;
    case 3:
      EliminateAll(matrices, 3, count, out);
      break;
    case kMaxUnrolledOrder:
      EliminateAll(matrices, kMaxUnrolledOrder, count, out);
      break;
    default:
      EliminateAll(matrices, order, count, out,
                   watch_growth && order > kRowsWithoutGrowth);
  }
  FinishAnswers(count, out, answers);
}

}  // namespace
}  // namespace tensorwell::det::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell::det {

HWY_EXPORT(EliminateAnyOrder);

void EliminateInLanes(const std::byte* matrices, int64_t order, int64_t count,
                      LaneResults& out, Answers<double>& answers,
                      bool watch_growth) {
  HWY_DYNAMIC_DISPATCH(EliminateAnyOrder)
  (matrices, order, count, out, answers, watch_growth);
}

}  // namespace tensorwell::det
#endif
