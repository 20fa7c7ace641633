#include "client/cli/fill/slice.h"

#include <algorithm>

namespace tensorwell::cli {

Flag SliceFlag() {
  return {.name = "--slice",
          .value = "INDEX",
          .help = "Take only this part, written as a NumPy index: '0:8,::2'.",
          .group = "Tensor"};
}

AxisSlices SliceOfBox(ShapeView tensor_shape, const Selection& selection,
                      const Box& box) {
  const Shape strides = Strides(selection.shape());
  int64_t first_corner = 0;
  int64_t last_corner = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    first_corner += box.start[axis] * strides[axis];
    last_corner += (box.start[axis] + box.extent[axis] - 1) * strides[axis];
  }
  // The axes on which the corners differ are the box's long ones, in order.
  Shape long_extents = box.extent;
  std::erase(long_extents, 1);
  auto extent = long_extents.begin();

  AxisSlices slices;
  for (size_t axis = 0; axis < tensor_shape.size(); ++axis) {
    Shape along(tensor_shape.size());
    along[axis] = 1;
    const int64_t first = selection.Reach(first_corner, 1, along).min;
    const int64_t last = selection.Reach(last_corner, 1, along).min;
    v1::AxisSlice& slice = *slices.Add();
    if (first == last) {
      slice.set_index(first);
      continue;
    }
    slice.set_start(first);
    slice.set_step((last - first) / (*extent++ - 1));
    if (last > 0) slice.set_stop(last > first ? last + 1 : last - 1);
  }
  return slices;
}

}  // namespace tensorwell::cli
