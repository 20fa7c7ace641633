#include "core/det/lanes.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/det/screen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/det/lanes.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

#include "core/det/lane_numbers-inl.h"
#include "core/random/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tensorwell::det::HWY_NAMESPACE::lanes {
namespace {

constexpr int64_t kMaxUnrolledOrder = 4;

// So many groups are filled before the first is eliminated: a vector load that
// closely follows the stores of its lanes stalls.
constexpr int64_t GroupsInRound(int64_t vectors_in_group) {
  return std::max<int64_t>(256 / vectors_in_group, 1);
}

constexpr auto kProbeEntries = [] {
  std::array<std::array<double, kLaneProbes>, kMaxLaneOrder> entries = {};
  for (int i = 0; i < kMaxLaneOrder; ++i) {
    for (int p = 0; p < kLaneProbes; ++p) entries[i][p] = ProbeEntry(i, p);
  }
  return entries;
}();

#if HWY_TARGET != HWY_SCALAR
// Doubles k and k + 1 of every second matrix of `starts`.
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

// Turns kLanes matrices of `size` doubles into one vector for each of them.
// Lanes past `count` repeat the last matrix.
HWY_INLINE void FillGroup(const std::byte* matrices, int64_t size,
                          int64_t count, double* out) {
  const std::byte* starts[kLanes];
  for (int64_t lane = 0; lane < kLanes; ++lane) {
    starts[lane] = matrices + std::min(lane, count - 1) * size * sizeof(double);
  }
  int64_t k = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; k + 2 <= size; k += 2) {
    const Vector even = LoadPairs(kDoubles, starts, k);
    const Vector odd = LoadPairs(kDoubles, starts + 1, k);
    hn::Store(hn::InterleaveLower(kDoubles, even, odd), kDoubles,
              out + k * kLanes);
    hn::Store(hn::InterleaveUpper(kDoubles, even, odd), kDoubles,
              out + (k + 1) * kLanes);
  }
#endif
  for (; k < size; ++k) {
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      std::memcpy(out + k * kLanes + lane, starts[lane] + k * sizeof(double),
                  sizeof(double));
    }
  }
}

// kLanes matrices, one Number per entry.
template <typename T>
class Group {
 public:
  static constexpr int64_t kParts = kIsComplex<T> ? 2 : 1;

  // If `exchanges` is not null, it has room for a mask per entry, and
  // elimination leaves the whole factorisation behind.
  Group(double* entries, int64_t order, Mask* exchanges)
      : entries_(entries), order_(order), exchanges_(exchanges) {}

  // Writes kLanes results from `first` on, but not their answers.
  HWY_INLINE void Eliminate(int64_t first, LaneResults<T>& out) const {
    Vector sums[kMaxLaneOrder];  // Of the magnitudes in each column.
    Vector squares[kMaxLaneOrder];
    const Vector norm = MeasureColumns(sums, squares);
    const Vector unit = hn::Div(All(1), norm);
    Product<T> det;
    Vector volume = All(1);  // The determinant's square, in units of the norm.
    Mask is_zero = hn::FirstN(kDoubles, 0);
    Mask small_pivot = is_zero;
    const Vector least_pivot = hn::Mul(All(kLeastPivotOfNorm), norm);
    if (order_ == 2) {
      // ad - bc is as accurate as elimination and needs no division. A tiny
      // result has cancelled or underflowed, and counts as a small pivot.
      const Entry difference =
          Get(0, 0).Times(Get(1, 1)).Minus(Get(0, 1).Times(Get(1, 0)));
      det.MultiplyBy(difference);
      volume = difference.Scaled(hn::Mul(unit, unit)).AddSquare(All(0));
      is_zero = hn::Eq(difference.Size(), All(0));
      small_pivot = hn::Lt(difference.Size(), hn::Mul(least_pivot, norm));
    } else {
#pragma GCC unroll 4
      for (int64_t k = 0; k < order_; ++k) {
        const Entry factor = EliminateColumnOfAnyOrder(k);
        det.MultiplyBy(factor);
        volume = hn::Mul(volume, factor.Scaled(unit).AddSquare(All(0)));
        is_zero = hn::Or(is_zero, hn::Eq(factor.Size(), All(0)));
        const Vector least =
            hn::Max(least_pivot, hn::Mul(All(kLeastPivotOfColumn), sums[k]));
        small_pivot = hn::Or(small_pivot, hn::Lt(factor.Size(), least));
      }
    }
    det.mantissa.Unless(is_zero, Entry::Of(All(0))).Write(out.mantissa + first);
    hn::Store(det.exponent, kIntegers, out.exponent + first);

    Mask cleared = PassesHadamard(volume, squares, unit);
    Mask stable =
        hn::And(hn::Gt(norm, All(kLeastNorm)), hn::Lt(norm, All(kMostNorm)));
    if (exchanges_ != nullptr) {
      stable = hn::And(stable, IsWithoutGrowth(sums));
      if (!hn::AllTrue(kDoubles, cleared))
        cleared = hn::Or(cleared, PassesProbes(sums));
    }
    Integers verdict =
        hn::Set(kIntegers, static_cast<int64_t>(Verdict::kSound));
    verdict = Overrule(verdict, cleared, Verdict::kCleared);
    verdict = Overrule(verdict, small_pivot, Verdict::kSmallPivot);
    verdict = Overrule(verdict, hn::Not(stable), Verdict::kUnstable);
    hn::Store(verdict, kIntegers, out.verdict + first);
  }

 private:
  using Entry = Number<T>;

  static HWY_INLINE Integers Overrule(Integers verdicts, Mask mask,
                                      Verdict verdict) {
    return hn::IfThenElse(hn::RebindMask(kIntegers, mask),
                          hn::Set(kIntegers, static_cast<int64_t>(verdict)),
                          verdicts);
  }

  HWY_INLINE double* At(int64_t i, int64_t j) const {
    return entries_ + (i * order_ + j) * kParts * kLanes;
  }
  HWY_INLINE Entry Get(int64_t i, int64_t j) const {
    return Entry::Load(At(i, j));
  }

  // Also bounds the square of each column's length. Returns the sum of all
  // magnitudes, which is not finite if an entry is not.
  HWY_INLINE Vector MeasureColumns(Vector* sums, Vector* squares) const {
    int64_t j = 0;
    for (; j + 4 <= order_; j += 4) Measure<4>(j, sums, squares);
    for (; j < order_; ++j) Measure<1>(j, sums, squares);
    Vector total = All(0);
    for (j = 0; j < order_; ++j) total = hn::Add(total, sums[j]);
    return total;
  }

  template <int kWidth>
  HWY_INLINE void Measure(int64_t j, Vector* sums, Vector* squares) const {
    Vector sum[kWidth], square[kWidth];
    for (int c = 0; c < kWidth; ++c) {
      sum[c] = Get(0, j + c).SumOfParts();
      square[c] = Get(0, j + c).AddSquare(All(0));
    }
    for (int64_t i = 1; i < order_; ++i) {
      for (int c = 0; c < kWidth; ++c) {
        sum[c] = hn::Add(sum[c], Get(i, j + c).SumOfParts());
        square[c] = Get(i, j + c).AddSquare(square[c]);
      }
    }
    for (int c = 0; c < kWidth; ++c) {
      sums[j + c] = sum[c];
      // A short column's sum is near enough to its length, and costs no more.
      squares[j + c] =
          order_ <= kMaxUnrolledOrder ? hn::Mul(sum[c], sum[c]) : square[c];
    }
  }

  // Both sides are squared and in units of the norm, so neither can overflow. A
  // volume that is near underflow fails.
  HWY_INLINE Mask PassesHadamard(Vector volume, const Vector* squares,
                                 Vector unit) const {
    const double least_ratio = static_cast<double>(order_) / kMostMagnification;
    Vector least = All(least_ratio * least_ratio);
    for (int64_t j = 0; j < order_; ++j) {
      least = hn::Mul(least, hn::Mul(squares[j], hn::Mul(unit, unit)));
    }
    return hn::Gt(volume, hn::Max(least, All(0x1p-600)));
  }

  HWY_INLINE Mask IsWithoutGrowth(const Vector* sums) const {
    Mask stable = hn::FirstN(kDoubles, kLanes);
    for (int64_t j = kRowsWithoutGrowth; j < order_; ++j) {
      Vector largest = All(0);
      for (int64_t i = kRowsWithoutGrowth; i <= j; ++i) {
        largest = hn::Max(largest, Get(i, j).Size());
      }
      stable =
          hn::And(stable, hn::Le(largest, hn::Mul(All(kMostGrowth), sums[j])));
    }
    return stable;
  }

  // Solves for the probes with the finished factorisation.
  HWY_NOINLINE Mask PassesProbes(const Vector* sums) const {
    const Group a = *this;  // A copy, which the stores below cannot alias.
    const int64_t n = order_;
    Entry x[kMaxLaneOrder][kLaneProbes];
    Entry top[kLaneProbes], known[kLaneProbes];
    for (int64_t i = 0; i < n; ++i) {
      for (int p = 0; p < kLaneProbes; ++p)
        x[i][p] = Entry::Of(All(kProbeEntries[i][p]));
    }
    // Repeats each step. Its pass over the rows also finds the next pivot's
    // entry.
    for (int p = 0; p < kLaneProbes; ++p) known[p] = x[0][p];
    for (int64_t i = 1; i < n; ++i) {
      for (int p = 0; p < kLaneProbes; ++p)
        known[p] = known[p].Unless(a.exchanges_[i], x[i][p]);
    }
    for (int64_t k = 0; k + 1 < n; ++k) {
      const Mask* is_pivot_row = a.exchanges_ + k * n;
      Entry next[kLaneProbes];
      for (int p = 0; p < kLaneProbes; ++p) {
        top[p] = std::exchange(x[k][p], known[p]);
        next[p] = x[k + 1][p] = x[k + 1][p]
                                    .Unless(is_pivot_row[k + 1], top[p])
                                    .MinusFused(a.Get(k + 1, k), known[p]);
      }
      for (int64_t i = k + 2; i < n; ++i) {
        const Mask exchanged = is_pivot_row[i], is_next = is_pivot_row[n + i];
        const Entry multiplier = a.Get(i, k);
        for (int p = 0; p < kLaneProbes; ++p) {
          x[i][p] = x[i][p]
                        .Unless(exchanged, top[p])
                        .MinusFused(multiplier, known[p]);
          next[p] = next[p].Unless(is_next, x[i][p]);
        }
      }
      for (int p = 0; p < kLaneProbes; ++p) known[p] = next[p];
    }
    Vector square = All(0);
    for (int64_t k = n - 1; k >= 0; --k) {
      const Entry reciprocal = Entry::Of(All(1)).Over(a.Get(k, k).Divisor());
      for (int p = 0; p < kLaneProbes; ++p) known[p] = x[k][p];
      for (int64_t j = n - 1; j > k; --j) {
        for (int p = 0; p < kLaneProbes; ++p)
          known[p] = known[p].MinusFused(a.Get(k, j), x[j][p]);
      }
      for (int p = 0; p < kLaneProbes; ++p) {
        x[k][p] = known[p].Times(reciprocal);
        square = x[k][p].Scaled(sums[k]).AddSquare(square);
      }
    }
    return hn::Lt(square,
                  All(kLaneProbes * kMostLaneEstimate * kMostLaneEstimate));
  }

  HWY_INLINE Entry EliminateColumnOfAnyOrder(int64_t k) const {
    if (order_ <= kMaxUnrolledOrder) return EliminateColumn<false>(k);
    return exchanges_ != nullptr
               ? EliminateColumnApart<true>(entries_, order_, exchanges_, k)
               : EliminateColumnApart<false>(entries_, order_, nullptr, k);
  }

  // Inlined, its inner loops would lose registers to the caller's constants.
  template <bool kKeep>
  static HWY_NOINLINE Entry EliminateColumnApart(double* entries, int64_t order,
                                                 Mask* exchanges, int64_t k) {
    return Group(entries, order, exchanges).EliminateColumn<kKeep>(k);
  }

  // Returns the pivot, negated in the lanes that exchanged two rows. Lanes
  // choose different rows, so an exchange is a blend on the way through the
  // update. With kKeep, row k becomes that of U.
  template <bool kKeep>
  HWY_INLINE Entry EliminateColumn(int64_t k) const {
    const Entry top = Get(k, k);
    Entry pivot = top;
    Vector largest = top.Size();
    Mask unkept[kMaxOrderWithoutProbes];
    Mask* is_pivot_row = kKeep ? exchanges_ + k * order_ : unkept;
    for (int64_t i = k + 1; i < order_; ++i) {
      const Entry entry = Get(i, k);
      is_pivot_row[i] = hn::Gt(entry.Size(), largest);
      pivot = pivot.Unless(is_pivot_row[i], entry);
      largest = hn::Max(largest, entry.Size());
    }
    if (kKeep) pivot.Store(At(k, k));

    const Entry divisor =
        pivot.Unless(hn::Eq(largest, All(0)), Entry::Of(All(1))).Divisor();
    Mask exchanged = hn::FirstN(kDoubles, 0);
    for (int64_t i = order_ - 1; i > k; --i) {
      is_pivot_row[i] = hn::AndNot(exchanged, is_pivot_row[i]);
      exchanged = hn::Or(exchanged, is_pivot_row[i]);
      Get(i, k).Unless(is_pivot_row[i], top).Over(divisor).Store(At(i, k));
    }

    constexpr int kWidth = 4 / kParts;
    int64_t j = k + 1;
    for (; j + kWidth <= order_; j += kWidth)
      Update<kWidth, kKeep>(k, j, is_pivot_row);
    if (kKeep && j + 2 <= order_) {
      Update<2, kKeep>(k, j, is_pivot_row);
      j += 2;
    }
    for (; j < order_; ++j) Update<1, kKeep>(k, j, is_pivot_row);
    return pivot.Unless(exchanged, Entry::Of(All(0)).Minus(pivot));
  }

  // Applies step k to kWidth columns from column j on.
  template <int kWidth, bool kKeep>
  HWY_INLINE void Update(int64_t k, int64_t j, const Mask* is_pivot_row) const {
    Entry top[kWidth], pivot_row[kWidth];
#pragma GCC unroll 4
    for (int c = 0; c < kWidth; ++c) top[c] = pivot_row[c] = Get(k, j + c);
    for (int64_t i = k + 1; i < order_; ++i) {
#pragma GCC unroll 4
      for (int c = 0; c < kWidth; ++c) {
        pivot_row[c] = pivot_row[c].Unless(is_pivot_row[i], Get(i, j + c));
      }
    }
#pragma GCC unroll 4
    for (int c = 0; c < kWidth; ++c) {
      if (kKeep) pivot_row[c].Store(At(k, j + c));
    }
    for (int64_t i = k + 1; i < order_; ++i) {
      const Mask exchanged = is_pivot_row[i];
      const Entry multiplier = Get(i, k);
#pragma GCC unroll 4
      for (int c = 0; c < kWidth; ++c) {
        Get(i, j + c)
            .Unless(exchanged, top[c])
            .Minus(multiplier.Times(pivot_row[c]))
            .Store(At(i, j + c));
      }
    }
  }

  double* entries_;
  int64_t order_;
  Mask* exchanges_;  // Row k marks the row that step k took as its pivot's.
};

HWY_INLINE void Prefetch(const std::byte* doubles, int64_t count) {
  for (int64_t k = 0; k < count; k += 8)
    __builtin_prefetch(doubles + k * sizeof(double));
}

template <typename T>
HWY_INLINE void EliminateAll(const std::byte* matrices, int64_t order,
                             int64_t count, double* HWY_RESTRICT scratch,
                             LaneResults<T>& out) {
  const int64_t size = order * order * Group<T>::kParts;
  const int64_t round = GroupsInRound(size) * kLanes;
  Mask* exchanges = order > kMaxOrderWithoutProbes
                        ? reinterpret_cast<Mask*>(scratch + round * size)
                        : nullptr;
  for (int64_t first = 0; first < count; first += round) {
    const int64_t end = std::min(count, first + round);
    for (int64_t m = first; m < end; m += kLanes) {
      FillGroup(matrices + m * size * sizeof(double), size, end - m,
                scratch + (m - first) * size);
    }
    for (int64_t m = first; m < end; m += kLanes) {
      if (m + round < count)
        Prefetch(matrices + (m + round) * size * sizeof(double),
                 std::min(kLanes, count - m - round) * size);
      Group<T>(scratch + (m - first) * size, order, exchanges)
          .Eliminate(m, out);
    }
  }
}

template <typename T>
void FinishAnswers(int64_t count, const LaneResults<T>& results,
                   Answers<T>& out) {
  const auto whole = [](int64_t value) { return hn::Set(kIntegers, value); };
  auto all_plain = hn::FirstN(kIntegers, kLanes);
  for (int64_t m = 0; m < count; m += kLanes) {
    const auto mantissa = Number<T>::Read(results.mantissa + m);
    const Integers exponent = hn::Load(kIntegers, results.exponent + m);
    const Vector power = hn::BitCast(
        kDoubles, hn::ShiftLeft<52>(hn::Add(exponent, whole(1023))));
    const Vector modulus = mantissa.Modulus();
    mantissa.Scaled(power).Write(out.det + m);
    if constexpr (kIsComplex<T>) {
      Number<T>{hn::Div(mantissa.real, modulus),
                hn::Div(mantissa.imag, modulus)}
          .Write(out.sign + m);
    } else {
      hn::Store(hn::CopySign(All(1), mantissa.real), kDoubles, out.sign + m);
    }
    hn::Store(tensorwell::HWY_NAMESPACE::Log(kDoubles, hn::Mul(modulus, power)),
              kDoubles, out.log_abs_det + m);
    // As LaneSolver::IsPlain.
    const auto is_cleared =
        hn::Eq(hn::Load(kIntegers, results.verdict + m),
               whole(static_cast<int64_t>(Verdict::kCleared)));
    const auto is_normal =
        hn::And(hn::Gt(exponent, whole(kLeastPlainExponent - 1)),
                hn::Lt(exponent, whole(kMostPlainExponent + 1)));
    all_plain = hn::And(all_plain, hn::And(is_cleared, is_normal));
  }
  out.are_all_normal = hn::AllTrue(kIntegers, all_plain);
}

template <typename T>
void EliminateAnyOrder(const std::byte* matrices, int64_t order, int64_t count,
                       double* scratch, LaneResults<T>& out,
                       Answers<T>& answers) {
  // A constant order unrolls the loops.
  switch (order) {
    case 2:
      EliminateAll(matrices, 2, count, scratch, out);
      break;
    case 3:
      EliminateAll(matrices, 3, count, scratch, out);
      break;
    case kMaxUnrolledOrder:
      EliminateAll(matrices, kMaxUnrolledOrder, count, scratch, out);
      break;
    default:
      EliminateAll(matrices, order, count, scratch, out);
  }
  FinishAnswers(count, out, answers);
}

}  // namespace
}  // namespace tensorwell::det::HWY_NAMESPACE::lanes

namespace tensorwell::det::HWY_NAMESPACE {
namespace {

// Highway dispatches to no template.
void EliminateReal(const std::byte* matrices, int64_t order, int64_t count,
                   double* scratch, LaneResults<double>& out,
                   Answers<double>& answers) {
  lanes::EliminateAnyOrder(matrices, order, count, scratch, out, answers);
}

void EliminateComplex(const std::byte* matrices, int64_t order, int64_t count,
                      double* scratch, LaneResults<Complex>& out,
                      Answers<Complex>& answers) {
  lanes::EliminateAnyOrder(matrices, order, count, scratch, out, answers);
}

}  // namespace
}  // namespace tensorwell::det::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell::det {

HWY_EXPORT(EliminateReal);
HWY_EXPORT(EliminateComplex);

// The scratch holds a round of groups and a mask per entry, on any target.
template <typename T>
LaneSolver<T>::LaneSolver(int64_t order) : order_(order) {
  const int64_t size = order * order * (kIsComplex<T> ? 2 : 1);
  const int64_t vectors =
      HWY_NAMESPACE::lanes::GroupsInRound(size) * size + order * order;
  scratch_ = {1, vectors * kLineWidth};
}

template <typename T>
int64_t LaneSolver<T>::block_size() const {
  constexpr int64_t kBlockEntries = 2048;
  const int64_t groups = kBlockEntries / kLineWidth / (order_ * order_);
  return std::clamp(groups * kLineWidth, kLineWidth, kMostAnswers);
}

template <typename T>
void LaneSolver<T>::Eliminate(const std::byte* matrices, int64_t count,
                              Answers<T>& answers) {
  double* scratch = scratch_.view().data;
  if constexpr (kIsComplex<T>) {
    HWY_DYNAMIC_DISPATCH(EliminateComplex)
    (matrices, order_, count, scratch, results_, answers);
  } else {
    HWY_DYNAMIC_DISPATCH(EliminateReal)
    (matrices, order_, count, scratch, results_, answers);
  }
}

template class LaneSolver<double>;
template class LaneSolver<Complex>;

}  // namespace tensorwell::det
#endif
