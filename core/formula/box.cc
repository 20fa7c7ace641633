#include "core/formula/box.h"

#include "core/fill/runs.h"

namespace tensorwell::formula {

int64_t Box::size() const {
  int64_t count = 1;
  for (const int64_t positions : extent) count *= positions;
  return count;
}

Box Box::With(int axis, int64_t first, int64_t count) const {
  Box changed = *this;
  changed.start[axis] = first;
  changed.extent[axis] = count;
  return changed;
}

bool Box::Contains(const Box& other) const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (other.start[axis] < start[axis] || other.end(axis) > end(axis)) {
      return false;
    }
  }
  return true;
}

void Box::Include(const Box& other) {
  for (int axis = 0; axis < rank(); ++axis) {
    const int64_t stop = std::max(end(axis), other.end(axis));
    start[axis] = std::min(start[axis], other.start[axis]);
    extent[axis] = stop - start[axis];
  }
}

std::optional<Box> Box::Intersection(const Box& other) const {
  Box both = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    both.start[axis] = std::max(start[axis], other.start[axis]);
    both.extent[axis] = std::min(end(axis), other.end(axis)) - both.start[axis];
    if (both.extent[axis] <= 0) return std::nullopt;
  }
  return both;
}

std::vector<Run> Box::RunsIn(ShapeView shape) const {
  const Shape strides = Strides(shape);
  int64_t origin = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    origin += start[axis] * strides[axis];
  }
  std::vector<Run> runs;
  ForEachRow<1>(extent, {strides}, [&](const Row<1>& row) {
    const int64_t length = row.step[0] == 1 ? row.length : 1;
    for (int64_t k = 0; k < row.length; k += length) {
      AppendRun({origin + row.first[0] + k * row.step[0], length}, runs);
    }
  });
  return runs;
}

}  // namespace tensorwell::formula
