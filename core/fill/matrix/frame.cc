#include "core/fill/matrix/frame.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "core/random/block.h"
#include "core/random/normal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/fill/matrix/frame.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tensorwell::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::ScalableTag<double>;

// Columns are reflected a panel at a time, which stays in the cache.
constexpr size_t kLanes = hn::MaxLanes(Doubles());
constexpr size_t kVectors = 4;
struct alignas(kLanes * sizeof(double)) PanelRow {
  double values[kVectors * kLanes];
};

HWY_INLINE void Reflect(const Reflection& reflection, PanelRow* rows) {
  const Doubles d;
  const absl::Span<const double> vector = reflection.vector;
  hn::Vec<Doubles> dots[kVectors];
  for (auto& dot : dots) dot = hn::Zero(d);
  for (size_t r = 0; r < vector.size(); ++r) {
    const auto v = hn::Set(d, vector[r]);
#pragma GCC unroll 4
    for (size_t k = 0; k < kVectors; ++k) {
      const auto x = hn::Load(d, rows[r].values + k * kLanes);
      dots[k] = hn::Add(dots[k], hn::Mul(v, x));
    }
  }
  for (auto& dot : dots) dot = hn::Mul(hn::Set(d, reflection.factor), dot);
  for (size_t r = 0; r < vector.size(); ++r) {
    const auto v = hn::Set(d, vector[r]);
#pragma GCC unroll 4
    for (size_t k = 0; k < kVectors; ++k) {
      double* x = rows[r].values + k * kLanes;
      hn::Store(hn::Sub(hn::Load(d, x), hn::Mul(v, dots[k])), d, x);
    }
  }
}

// Applies `reflections` to `matrix`, last first. If it starts out diagonal,
// column c is 0 wherever the reflection of a later column acts, and those are
// skipped.
void ReflectColumns(absl::Span<const Reflection> reflections, bool diagonal,
                    size_t columns, absl::Span<double> matrix,
                    const std::function<bool()>& cancelled) {
  constexpr size_t kWidth = kVectors * kLanes;
  std::vector<PanelRow> panel(matrix.size() / columns);
  for (size_t first = 0; first < columns && !cancelled(); first += kWidth) {
    const size_t width = std::min(kWidth, columns - first);
    for (size_t r = 0; r < panel.size(); ++r) {
      std::copy_n(&matrix[r * columns + first], width, panel[r].values);
    }
    for (size_t j = reflections.size(); j-- > 0;) {
      const Reflection& reflection = reflections[j];
      if (diagonal && reflection.column >= first + width) continue;
      Reflect(reflection, &panel[panel.size() - reflection.vector.size()]);
    }
    for (size_t r = 0; r < panel.size(); ++r) {
      std::copy_n(panel[r].values, width, &matrix[r * columns + first]);
    }
  }
}

}  // namespace tensorwell::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensorwell {
namespace {

double SumOfSquares(absl::Span<const double> x) {
  double squares = 0;
  for (const double value : x) squares += value * value;
  return squares;
}

}  // namespace

HWY_EXPORT(ReflectColumns);

Frame::Frame(const WordSource& words, uint32_t draw, int64_t first,
             int64_t rows, int64_t rank, int parts,
             std::function<bool()> cancelled)
    : rows_(rows), parts_(parts), cancelled_(std::move(cancelled)) {
  const int64_t size = (rows * rank - rank * (rank - 1) / 2) * parts;
  // In a complex frame, the second half takes each vector times i.
  vectors_.resize(size * parts);
  for (int64_t done = 0; done < size; done += kBlockSize) {
    const Run run = {first * parts + done,
                     std::min<int64_t>(size - done, kBlockSize)};
    StandardNormals(words, draw, {&run, 1}, &vectors_[done]);
  }
  reflections_.reserve(rank * parts);
  double* next = vectors_.data();
  for (int64_t column = 0; column < rank; ++column) {
    const size_t length = (rows - column) * parts;
    if (parts == 1) {
      AddRealColumn({next, length});
    } else {
      AddComplexColumn({next, length}, {next + size, length});
    }
    next += length;
  }
}

// The reflection and the phase together map the first axis to the direction of
// `x`. On a line the phase alone does that, and without rounding.
void Frame::AddRealColumn(absl::Span<double> x) {
  const double sign = x[0] < 0 ? -1 : 1;
  const double squares = SumOfSquares(x);
  if (x.size() == 1 || squares == 0) return phases_.push_back({sign});
  const double norm = std::sqrt(squares);
  x[0] += sign * norm;
  reflections_.push_back({x, 1 / (norm * std::abs(x[0])), phases_.size()});
  phases_.push_back({-sign});
}

void Frame::AddComplexColumn(absl::Span<double> x, absl::Span<double> spare) {
  const double size = std::sqrt(SumOfSquares(x.first(2)));
  const Phase phase = size == 0 ? Phase{1} : Phase{x[0] / size, x[1] / size};
  const double squares = SumOfSquares(x);
  if (x.size() == 2 || squares == 0) return phases_.push_back(phase);
  const double norm = std::sqrt(squares);
  x[0] += phase.real * norm;
  x[1] += phase.imaginary * norm;
  for (size_t r = 0; r < x.size(); r += 2) {
    spare[r] = -x[r + 1];
    spare[r + 1] = x[r];
  }
  const double factor = 1 / (norm * (norm + size));
  reflections_.push_back({x, factor, phases_.size()});
  reflections_.push_back({spare, factor, phases_.size()});
  phases_.push_back({-phase.real, -phase.imaginary});
}

std::vector<double> Frame::Scaled(absl::Span<const double> scales) const {
  const size_t rank = phases_.size();
  std::vector<double> product(rows_ * parts_ * rank);
  for (size_t j = 0; j < rank; ++j) {
    double* entry = &product[j * parts_ * rank + j];
    entry[0] = phases_[j].real * scales[j];
    if (parts_ == 2) entry[rank] = phases_[j].imaginary * scales[j];
  }
  HWY_DYNAMIC_DISPATCH(ReflectColumns)
  (reflections_, /*diagonal=*/true, rank, absl::MakeSpan(product), cancelled_);
  return product;
}

std::vector<double> Frame::TimesAdjointOf(absl::Span<const double> b) const {
  const size_t rank = phases_.size();
  const size_t columns = b.size() / parts_ / rank;
  std::vector<double> product(rows_ * parts_ * columns);
  for (size_t j = 0; j < rank; ++j) {
    const auto [real, imaginary] = phases_[j];
    for (size_t c = 0; c < columns; ++c) {
      const double* from = &b[c * parts_ * rank + j];
      double* to = &product[j * parts_ * columns + c];
      to[0] = real * from[0];
      if (parts_ == 1) continue;
      to[0] += imaginary * from[rank];
      to[columns] = imaginary * from[0] - real * from[rank];
    }
  }
  HWY_DYNAMIC_DISPATCH(ReflectColumns)
  (reflections_, /*diagonal=*/false, columns, absl::MakeSpan(product),
   cancelled_);
  return product;
}

}  // namespace tensorwell
#endif
