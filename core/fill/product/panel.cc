#include "core/fill/product/panel.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/fill/product/panel.cc"
#include <hwy/foreach_target.h>  // Must come before highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorwell::product::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, kLineWidth>;
using Doubles = hn::Vec<Tag>;
constexpr int64_t kLanes = hn::MaxLanes(Tag());
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The value of the lowest set bit of a magnitude; infinite for 0.
HWY_INLINE Doubles LowestBit(Doubles size) {
  const Tag d;
  const hn::RebindToUnsigned<Tag> du;
  const auto bits = hn::BitCast(du, size);
  const auto others =
      hn::BitCast(d, hn::And(bits, hn::Sub(bits, hn::Set(du, 1))));
  const auto is_power_of_two =
      hn::RebindMask(d, hn::Eq(hn::ShiftLeft<12>(bits), hn::Zero(du)));
  return hn::IfThenElse(
      hn::Eq(size, hn::Zero(d)), hn::Set(d, kInfinity),
      hn::Sub(size, hn::IfThenZeroElse(is_power_of_two, others)));
}

HWY_INLINE void Include(const double* elements, Doubles& squares,
                        Doubles& largest, Doubles& quantum) {
  const Doubles size = hn::Abs(hn::LoadU(Tag(), elements));
  squares = hn::MulAdd(size, size, squares);
  largest = hn::Max(largest, size);
  quantum = hn::Min(quantum, LowestBit(size));
}

void MeasureRows(const MatrixView& panel, LineMeasures& measures) {
  const Tag d;
  for (int64_t i = 0; i < panel.rows; ++i) {
    Doubles squares = hn::Zero(d);
    Doubles largest = hn::Set(d, measures.largest[i]);
    Doubles quantum = hn::Set(d, measures.quantum[i]);
    for (int64_t j = 0; j < panel.columns; j += kLanes) {
      Include(panel[i] + j, squares, largest, quantum);
    }
    measures.squares[i] += hn::GetLane(hn::SumOfLanes(d, squares));
    measures.largest[i] = hn::GetLane(hn::MaxOfLanes(d, largest));
    measures.quantum[i] = hn::GetLane(hn::MinOfLanes(d, quantum));
  }
}

void MeasureColumns(const MatrixView& panel, LineMeasures& measures) {
  const Tag d;
  constexpr int64_t kRowsAtOnce = 8;
  for (int64_t top = 0; top < panel.rows; top += kRowsAtOnce) {
    const int64_t bottom = std::min(top + kRowsAtOnce, panel.rows);
    for (int64_t j = 0; j < panel.columns; j += kLanes) {
      Doubles squares = hn::LoadU(d, &measures.squares[j]);
      Doubles largest = hn::LoadU(d, &measures.largest[j]);
      Doubles quantum = hn::LoadU(d, &measures.quantum[j]);
      for (int64_t i = top; i < bottom; ++i) {
        Include(panel[i] + j, squares, largest, quantum);
      }
      hn::StoreU(squares, d, &measures.squares[j]);
      hn::StoreU(largest, d, &measures.largest[j]);
      hn::StoreU(quantum, d, &measures.quantum[j]);
    }
  }
}

void PeelKernel(const MatrixView& panel, Along along, const double* grids,
                const MatrixView& top) {
  const Tag d;
  for (int64_t i = 0; i < panel.rows; ++i) {
    for (int64_t j = 0; j < panel.columns; j += kLanes) {
      const Doubles grid = along == Along::kRows ? hn::Set(d, grids[i])
                                                 : hn::LoadU(d, grids + j);
      // Doubles near this one are a step of the grid apart.
      const Doubles shift = hn::Mul(grid, hn::Set(d, 0x1.8p52));
      const Doubles whole = hn::LoadU(d, panel[i] + j);
      const Doubles rounded = hn::Sub(hn::Add(whole, shift), shift);
      hn::StoreU(rounded, d, top[i] + j);
      hn::StoreU(hn::Sub(whole, rounded), d, panel[i] + j);
    }
  }
}

void SubtractAndClearKernel(const MatrixView& terms, const MatrixView& high,
                            const MatrixView& low) {
  const Tag d;
  for (int64_t i = 0; i < terms.rows; ++i) {
    double* const term_row = terms[i];
    double* const high_row = high[i];
    double* const low_row = low[i];
    for (int64_t j = 0, end = terms.columns; j < end; j += kLanes) {
      // Knuth's two-sum: `lost` is exactly what rounding takes from `sum`.
      const Doubles a = hn::LoadU(d, high_row + j);
      const Doubles b = hn::Neg(hn::LoadU(d, term_row + j));
      const Doubles sum = hn::Add(a, b);
      const Doubles from_b = hn::Sub(sum, a);
      const Doubles lost =
          hn::Add(hn::Sub(a, hn::Sub(sum, from_b)), hn::Sub(b, from_b));
      hn::StoreU(sum, d, high_row + j);
      hn::StoreU(hn::Add(hn::LoadU(d, low_row + j), lost), d, low_row + j);
      hn::StoreU(hn::Zero(d), d, term_row + j);
    }
  }
}

}  // namespace
}  // namespace tensorwell::product::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell::product {

HWY_EXPORT(MeasureRows);
HWY_EXPORT(MeasureColumns);
HWY_EXPORT(PeelKernel);
HWY_EXPORT(SubtractAndClearKernel);

void LineMeasures::Reset(int64_t lines) {
  squares.assign(WholeLines(lines), 0);
  largest.assign(WholeLines(lines), 0);
  quantum.assign(WholeLines(lines), std::numeric_limits<double>::infinity());
}

void Measure(const MatrixView& panel, Along along, LineMeasures& measures) {
  if (along == Along::kRows) {
    HWY_DYNAMIC_DISPATCH(MeasureRows)(panel, measures);
  } else {
    HWY_DYNAMIC_DISPATCH(MeasureColumns)(panel, measures);
  }
}

void Peel(const MatrixView& panel, Along along, const double* grids,
          const MatrixView& top) {
  HWY_DYNAMIC_DISPATCH(PeelKernel)(panel, along, grids, top);
}

void SubtractAndClear(const MatrixView& terms, const MatrixView& high,
                      const MatrixView& low) {
  HWY_DYNAMIC_DISPATCH(SubtractAndClearKernel)(terms, high, low);
}

}  // namespace tensorwell::product
#endif
