// Rectangular parts of a tensor, and walks through strided memory.
#ifndef TENSORWELL_CORE_FORMULA_BOX_H_
#define TENSORWELL_CORE_FORMULA_BOX_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/random/word_source.h"
#include "core/tensor/shape.h"

namespace tensorwell::formula {

// A number for each axis.
using PerAxis = absl::InlinedVector<int64_t, 6>;

// On each axis, `extent` positions from `start` on.
struct Box {
  static Box Whole(ShapeView shape) {
    return {PerAxis(shape.size(), 0), PerAxis(shape.begin(), shape.end())};
  }

  int rank() const { return static_cast<int>(extent.size()); }
  int64_t end(int axis) const { return start[axis] + extent[axis]; }
  int64_t size() const;

  // A copy with other positions on one axis.
  Box With(int axis, int64_t first, int64_t count) const;

  bool Contains(const Box& other) const;
  // Grows to the least box that also holds `other`.
  void Include(const Box& other);
  std::optional<Box> Intersection(const Box& other) const;

  // Its elements by their row-major indices in a tensor of `shape`, in order.
  std::vector<Run> RunsIn(ShapeView shape) const;

  bool operator==(const Box&) const = default;

  PerAxis start;
  PerAxis extent;
};

// Elements that lie at even steps in each of N arrays.
template <size_t N>
struct Row {
  std::array<int64_t, N> first;
  std::array<int64_t, N> step;
  int64_t length;
};

// Walks a box of `extent` through N arrays at once, each with its own strides,
// in row-major order and in rows that are as long as the strides allow.
template <size_t N, typename Visit>
void ForEachRow(ShapeView extent, const std::array<ShapeView, N>& strides,
                Visit visit) {
  struct Axis {
    std::array<int64_t, N> step = {};
    int64_t extent = 1;
    int64_t position = 0;
  };
  absl::InlinedVector<Axis, 6> axes;  // Innermost first.
  for (size_t k = extent.size(); k-- > 0;) {
    if (extent[k] == 1) continue;
    Axis axis = {.extent = extent[k]};
    bool continues = !axes.empty();
    for (size_t n = 0; n < N; ++n) {
      axis.step[n] = strides[n][k];
      continues =
          continues && axis.step[n] == axes.back().step[n] * axes.back().extent;
    }
    if (continues) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.emplace_back();

  Row<N> row = {.first = {}, .step = axes[0].step, .length = axes[0].extent};
  for (size_t moved = 0; moved < axes.size();) {
    visit(row);
    for (moved = 1; moved < axes.size(); ++moved) {
      Axis& axis = axes[moved];
      const bool wraps = ++axis.position == axis.extent;
      const int64_t steps = wraps ? 1 - axis.extent : 1;
      for (size_t n = 0; n < N; ++n) row.first[n] += steps * axis.step[n];
      if (!wraps) break;
      axis.position = 0;
    }
  }
}

// The same, element by element. `visit` gets the offset in each array.
template <size_t N, typename Visit>
void ForEachElement(ShapeView extent, const std::array<ShapeView, N>& strides,
                    Visit visit) {
  ForEachRow<N>(extent, strides, [&](const Row<N>& row) {
    std::array<int64_t, N> at = row.first;
    for (int64_t k = 0; k < row.length; ++k) {
      visit(at);
      for (size_t n = 0; n < N; ++n) at[n] += row.step[n];
    }
  });
}

// The same, for the first element of each line that runs along `axis`.
template <size_t N, typename Visit>
void ForEachLine(const Box& box, int axis,
                 const std::array<ShapeView, N>& strides, Visit visit) {
  ForEachElement<N>(box.With(axis, 0, 1).extent, strides, visit);
}

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_BOX_H_
