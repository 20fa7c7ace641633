#include "client/formats/box.h"

#include <cstddef>

#include "core/base/status.h"

namespace tensorwell {

bool Advance(Shape& position, ShapeView extent) {
  for (size_t axis = position.size(); axis-- > 0;) {
    if (++position[axis] < extent[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

absl::Status ForEachRun(
    ShapeView shape, const Box& box,
    absl::FunctionRef<absl::Status(int64_t first, int64_t count)> visit) {
  // A run spans the last axes, up to the first that the box does not cover.
  size_t outer_rank = shape.size();
  int64_t count = 1;
  while (outer_rank > 0) {
    count *= box.extent[--outer_rank];
    if (box.extent[outer_rank] != shape[outer_rank]) break;
  }

  const Shape strides = Strides(shape);
  Shape position(outer_rank, 0);
  do {
    int64_t first = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t inside = axis < outer_rank ? position[axis] : 0;
      first += (box.start[axis] + inside) * strides[axis];
    }
    TW_RETURN_IF_ERROR(visit(first, count));
  } while (Advance(position, box.extent));
  return absl::OkStatus();
}

}  // namespace tensorwell
