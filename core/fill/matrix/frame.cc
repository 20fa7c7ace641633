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
// column c is 0 wherever a reflection past number c acts, and those are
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
    for (size_t j = diagonal ? first + width : reflections.size(); j-- > 0;) {
      Reflect(reflections[j], &panel[j]);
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

// Turns `x` into the vector of the reflection that, with its sign, maps the
// first axis to the direction of `x`.
Reflection ReflectionToward(absl::Span<double> x) {
  const double sign = x[0] < 0 ? -1 : 1;
  double squares = 0;
  for (const double value : x) squares += value * value;
  // On a line the sign alone does that, and without rounding.
  if (x.size() == 1 || squares == 0) return {{}, 0, sign};
  const double norm = std::sqrt(squares);
  x[0] += sign * norm;
  return {x, 1 / (norm * std::abs(x[0])), -sign};
}

}  // namespace

HWY_EXPORT(ReflectColumns);

Frame::Frame(const WordSource& words, uint32_t draw, int64_t first,
             int64_t rows, int64_t rank, std::function<bool()> cancelled)
    : rows_(rows),
      cancelled_(std::move(cancelled)),
      vectors_(rows * rank - rank * (rank - 1) / 2) {
  const auto size = static_cast<int64_t>(vectors_.size());
  for (int64_t done = 0; done < size; done += kBlockSize) {
    const Run run = {first + done, std::min<int64_t>(size - done, kBlockSize)};
    StandardNormals(words, draw, {&run, 1}, &vectors_[done]);
  }
  reflections_.reserve(rank);
  double* next = vectors_.data();
  for (int64_t length = rows; length > rows - rank; next += length--) {
    reflections_.push_back(ReflectionToward(absl::MakeSpan(next, length)));
  }
}

std::vector<double> Frame::Scaled(absl::Span<const double> scales) const {
  const size_t rank = reflections_.size();
  std::vector<double> product(rows_ * rank);
  for (size_t j = 0; j < rank; ++j) {
    product[j * rank + j] = reflections_[j].sign * scales[j];
  }
  HWY_DYNAMIC_DISPATCH(ReflectColumns)
  (reflections_, /*diagonal=*/true, rank, absl::MakeSpan(product), cancelled_);
  return product;
}

std::vector<double> Frame::TimesTransposeOf(absl::Span<const double> b) const {
  const size_t rank = reflections_.size();
  const size_t columns = b.size() / rank;
  std::vector<double> product(rows_ * columns);
  for (size_t j = 0; j < rank; ++j) {
    for (size_t c = 0; c < columns; ++c) {
      product[j * columns + c] = reflections_[j].sign * b[c * rank + j];
    }
  }
  HWY_DYNAMIC_DISPATCH(ReflectColumns)
  (reflections_, /*diagonal=*/false, columns, absl::MakeSpan(product),
   cancelled_);
  return product;
}

}  // namespace tensorwell
#endif
