// The same elements in other places. A move makes no error.
#ifndef TENSORWELL_CORE_FORMULA_OPERATORS_MOVES_H_
#define TENSORWELL_CORE_FORMULA_OPERATORS_MOVES_H_

#include <cstdint>

#include "absl/types/span.h"
#include "core/formula/graph.h"

namespace tensorwell::formula {

// The element at a position is that of `x` whose row-major index is `offset`
// plus the position's coordinates times `strides`.
Expr View(const Expr& x, Shape shape, Shape strides, int64_t offset = 0);

Expr Reshape(const Expr& x, const Shape& shape);
Expr Broadcast(const Expr& x, const Shape& shape);
// Axis k of the result is axis `axes[k]` of `x`.
Expr Transpose(const Expr& x, absl::Span<const int> axes);
// `count` positions of an axis, from `start` on and `step` apart.
Expr Slice(const Expr& x, int axis, int64_t start, int64_t count,
           int64_t step = 1);

// `pads` has the elements to add before each axis, and then those after each.
Expr Pad(const Expr& x, ShapeView pads, double value);

// Refuses a list that has not `count` numbers, or has one beyond +-`most`.
// Returns it, or `count` times `absent` if it is empty and that is given.
Shape CheckedList(absl::string_view name, ShapeView list, size_t count,
                  std::optional<int64_t> absent = std::nullopt,
                  int64_t most = Graph::kMostElements);

}  // namespace tensorwell::formula

#endif  // TENSORWELL_CORE_FORMULA_OPERATORS_MOVES_H_
