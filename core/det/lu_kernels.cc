#include "core/det/lu_kernels.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/det/lu_kernels.cc"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorwell::det::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<double, kLeafWidth> kTag;
using Vector = hn::Vec<decltype(kTag)>;
constexpr int64_t kLanes = hn::MaxLanes(kTag);

// Finds the first row of the largest magnitude in a column, given from the top.
class PivotSearch {
 public:
  explicit PivotSearch(int64_t fallback)
      : largest_(hn::Zero(kTag)),
        best_(hn::Set(kTag, static_cast<double>(fallback))),
        rows_(hn::Iota(kTag, 0)) {}

  HWY_INLINE void Add(Vector entries) {
    const auto larger = hn::Gt(hn::Abs(entries), largest_);
    largest_ = hn::IfThenElse(larger, hn::Abs(entries), largest_);
    best_ = hn::IfThenElse(larger, rows_, best_);
    rows_ = hn::Add(rows_, hn::Set(kTag, kLanes));
  }

  HWY_INLINE int64_t Row() const {
    const auto wins = hn::Eq(largest_, hn::MaxOfLanes(kTag, largest_));
    return static_cast<int64_t>(
        hn::GetLane(hn::MinOfLanes(kTag, hn::IfThenElse(wins, best_, rows_))));
  }

 private:
  Vector largest_;
  Vector best_;
  Vector rows_;
};

// A leaf's columns, copied so that a vector holds consecutive rows. A finished
// row goes back to the matrix and leaves zeros, so no loop needs a mask.
class Leaf {
 public:
  Leaf(const MatrixView& corner, double* scratch)
      : corner_(corner), scratch_(scratch) {}

  HWY_INLINE void Factor(int64_t* pivot_rows) const {
    const int64_t rows = corner_.rows;
    for (int64_t i = 0; i < rows; ++i) Copy(corner_[i], 1, Row(i), kLanes);
    for (int64_t i = rows; i % kLanes != 0; ++i) Clear(i);
    PivotSearch search(0);
    for (int64_t i = 0; i < rows; i += kLanes)
      search.Add(hn::Load(kTag, Row(i)));
    Step<0>(search.Row(), pivot_rows);
    for (int64_t i = kLeafWidth; i < rows; ++i) {
      Copy(Row(i), kLanes, corner_[i], 1);
    }
  }

 private:
  // A row's entries lie kLanes apart.
  HWY_INLINE double* Row(uint64_t i) const {
    return scratch_ + i / kLanes * kLanes * kLeafWidth + i % kLanes;
  }

  static HWY_INLINE void Copy(const double* from, int64_t from_step, double* to,
                              int64_t to_step) {
#pragma GCC unroll 8
    for (int j = 0; j < kLeafWidth; ++j) to[j * to_step] = from[j * from_step];
  }

  HWY_INLINE void Clear(int64_t i) const {
    constexpr double kZero = 0;
    Copy(&kZero, 0, Row(i), kLanes);
  }

  template <int kColumn>
  HWY_INLINE void Step(int64_t pivot_row, int64_t* pivot_rows) const {
    pivot_rows[kColumn] = pivot_row;
    double* finished = corner_[kColumn];
    Copy(Row(pivot_row), kLanes, finished, 1);
    Copy(Row(kColumn), kLanes, Row(pivot_row), kLanes);
    Clear(kColumn);
    if (kColumn + 1 == corner_.rows) return;

    const Vector pivot =
        hn::Set(kTag, finished[kColumn] == 0 ? 1 : finished[kColumn]);
    Vector upper[kLeafWidth];
#pragma GCC unroll 8
    for (int j = kColumn + 1; j < kLeafWidth; ++j) {
      upper[j] = hn::Set(kTag, finished[j]);
    }
    PivotSearch search(kColumn + 1);
    double* const end = scratch_ + corner_.rows * kLeafWidth;
    for (double* rows = scratch_; rows < end; rows += kLanes * kLeafWidth) {
      double* column = rows + kColumn * kLanes;
      const Vector multipliers = hn::Div(hn::Load(kTag, column), pivot);
      hn::Store(multipliers, kTag, column);
#pragma GCC unroll 8
      for (int j = kColumn + 1; j < kLeafWidth; ++j) {
        const Vector entries = hn::NegMulAdd(multipliers, upper[j],
                                             hn::Load(kTag, rows + j * kLanes));
        hn::Store(entries, kTag, rows + j * kLanes);
        if (j == kColumn + 1) search.Add(entries);
      }
    }
    if constexpr (kColumn + 1 < kLeafWidth) {
      Step<kColumn + 1>(search.Row(), pivot_rows);
    }
  }

  MatrixView corner_;
  double* scratch_;
};

HWY_INLINE void Exchange(double* a, double* b, int64_t begin, int64_t end) {
  for (int64_t j = begin; j < end; j += kLanes) {
    const Vector saved = hn::Load(kTag, a + j);
    hn::Store(hn::Load(kTag, b + j), kTag, a + j);
    hn::Store(saved, kTag, b + j);
  }
}

void FactorLeafKernel(const MatrixView& a, int64_t first, double* scratch,
                      int64_t* pivot_rows) {
  Leaf(a.Corner(first), scratch).Factor(pivot_rows + first);
  for (int64_t k = first; k < std::min(first + kLeafWidth, a.rows); ++k) {
    pivot_rows[k] += first;
    if (pivot_rows[k] == k) continue;
    Exchange(a[k], a[pivot_rows[k]], 0, first);
    Exchange(a[k], a[pivot_rows[k]], first + kLeafWidth, a.columns);
  }
}

void SolveLeafKernel(const MatrixView& lower_view, const MatrixView& b_view) {
  // Copies, which the stores below cannot alias.
  const MatrixView lower = lower_view;
  const MatrixView b = b_view;
  for (int64_t j = 0; j < b.columns; j += kLanes) {
    Vector x[kLeafWidth];
#pragma GCC unroll 8
    for (int i = 0; i < kLeafWidth; ++i) {
      x[i] = hn::Load(kTag, b[i] + j);
#pragma GCC unroll 8
      for (int k = 0; k < i; ++k) {
        x[i] = hn::NegMulAdd(hn::Set(kTag, lower[i][k]), x[k], x[i]);
      }
      hn::Store(x[i], kTag, b[i] + j);
    }
  }
}

void ExchangeRowsKernel(const MatrixView& a, int64_t first, int64_t end,
                        const int64_t* pivot_rows) {
  for (int64_t k = first; k < end; ++k) {
    if (pivot_rows[k] != k) Exchange(a[k], a[pivot_rows[k]], 0, a.columns);
  }
}

void AddColumnSumsKernel(const MatrixView& a_view, double* sums) {
  const MatrixView a = a_view;
  for (int64_t j = 0; j < a.columns; j += kLanes) {
    Vector sum = hn::LoadU(kTag, sums + j);
    for (int64_t i = 0; i < a.rows; ++i) {
      sum = hn::Add(sum, hn::Abs(hn::Load(kTag, a[i] + j)));
    }
    hn::StoreU(sum, kTag, sums + j);
  }
}

double GrowthKernel(const MatrixView& factors, int64_t first, int64_t count,
                    const double* column_sums) {
  // A few rows at a time are read from left to right, as the cache likes it.
  constexpr int64_t kRows = 32;
  Vector growth = hn::Zero(kTag);
  for (int64_t top = first; top < first + count; top += kRows) {
    const int64_t bottom = std::min(top + kRows, first + count);
    for (int64_t j = top; j < factors.columns; j += kLanes) {
      Vector largest = hn::Zero(kTag);
      int64_t i = top;
      for (; i < std::min(bottom, j); ++i) {
        largest = hn::Max(largest, hn::Abs(hn::Load(kTag, factors[i] + j)));
      }
      // Left of the diagonal lie the multipliers.
      for (; i < std::min(bottom, j + kLanes); ++i) {
        const Vector entries = hn::IfThenZeroElse(
            hn::FirstN(kTag, i - j), hn::Load(kTag, factors[i] + j));
        largest = hn::Max(largest, hn::Abs(entries));
      }
      // The padding, like a column of zeros, has a sum of 0.
      const Vector sums = hn::LoadU(kTag, column_sums + j);
      growth =
          hn::Max(growth, hn::IfThenZeroElse(hn::Eq(largest, hn::Zero(kTag)),
                                             hn::Div(largest, sums)));
    }
  }
  return hn::GetLane(hn::MaxOfLanes(kTag, growth));
}

// Solves for kRows rows of `b` from `top` on, with L or else with U. The rows
// before them, or after them, are done. Their sums are independent, so no
// addition waits for the last.
template <bool kLower, int kRows>
HWY_INLINE void SolveRows(const MatrixView a, const MatrixView b, int64_t top) {
  const int64_t begin = kLower ? 0 : top + kRows;
  const int64_t end = kLower ? top : a.rows;
  for (int64_t j = 0; j < kLeafWidth; j += kLanes) {
    Vector x[kRows];
#pragma GCC unroll 8
    for (int i = 0; i < kRows; ++i) x[i] = hn::Load(kTag, b[top + i] + j);
    for (int64_t k = begin; k < end; ++k) {
      const Vector known = hn::Load(kTag, b[k] + j);
#pragma GCC unroll 8
      for (int i = 0; i < kRows; ++i) {
        x[i] = hn::NegMulAdd(hn::Set(kTag, a[top + i][k]), known, x[i]);
      }
    }
#pragma GCC unroll 8
    for (int step = 0; step < kRows; ++step) {
      const int i = kLower ? step : kRows - 1 - step;
      const double* row = a[top + i] + top;
#pragma GCC unroll 8
      for (int earlier = 0; earlier < step; ++earlier) {
        const int k = kLower ? earlier : kRows - 1 - earlier;
        x[i] = hn::NegMulAdd(hn::Set(kTag, row[k]), x[k], x[i]);
      }
      if (!kLower) x[i] = hn::Mul(x[i], hn::Set(kTag, 1 / row[i]));
      hn::Store(x[i], kTag, b[top + i] + j);
    }
  }
}

// The rows that make no whole block come first, where their sums are short.
void SolveForOneLineKernel(const MatrixView& factors, const MatrixView& b) {
  constexpr int kRows = 8;
  const int64_t n = factors.rows;
  int64_t done = 0;
  for (; done < n % kRows; ++done) SolveRows<true, 1>(factors, b, done);
  for (; done < n; done += kRows) SolveRows<true, kRows>(factors, b, done);
  for (done = 0; done < n % kRows; ++done) {
    SolveRows<false, 1>(factors, b, n - done - 1);
  }
  for (; done < n; done += kRows) {
    SolveRows<false, kRows>(factors, b, n - done - kRows);
  }
}

}  // namespace
}  // namespace tensorwell::det::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell::det {

HWY_EXPORT(FactorLeafKernel);
HWY_EXPORT(SolveLeafKernel);
HWY_EXPORT(ExchangeRowsKernel);
HWY_EXPORT(AddColumnSumsKernel);
HWY_EXPORT(GrowthKernel);
HWY_EXPORT(SolveForOneLineKernel);

void FactorLeaf(const MatrixView& a, int64_t first, double* scratch,
                int64_t* pivot_rows) {
  HWY_DYNAMIC_DISPATCH(FactorLeafKernel)(a, first, scratch, pivot_rows);
}

void SolveLeaf(const MatrixView& lower, const MatrixView& b) {
  HWY_DYNAMIC_DISPATCH(SolveLeafKernel)(lower, b);
}

void ExchangeRows(const MatrixView& a, int64_t first, int64_t end,
                  const int64_t* pivot_rows) {
  HWY_DYNAMIC_DISPATCH(ExchangeRowsKernel)(a, first, end, pivot_rows);
}

void AddColumnSums(const MatrixView& a, double* sums) {
  HWY_DYNAMIC_DISPATCH(AddColumnSumsKernel)(a, sums);
}

double Growth(const MatrixView& factors, int64_t first, int64_t count,
              const double* column_sums) {
  return HWY_DYNAMIC_DISPATCH(GrowthKernel)(factors, first, count, column_sums);
}

void SolveForOneLine(const MatrixView& factors, const MatrixView& b) {
  HWY_DYNAMIC_DISPATCH(SolveForOneLineKernel)(factors, b);
}

}  // namespace tensorwell::det
#endif
