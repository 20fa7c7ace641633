#ifndef TENSORWELL_CLIENT_CLI_FILL_SLICE_H_
#define TENSORWELL_CLIENT_CLI_FILL_SLICE_H_

#include "client/cli/command.h"
#include "client/formats/box.h"
#include "core/tensor/selection.h"

namespace tensorwell::cli {

Flag SliceFlag();

// The slice of a tensor of `tensor_shape` that has the elements of `box`, a
// non-empty part of `selection` of that tensor, in the same order.
AxisSlices SliceOfBox(ShapeView tensor_shape, const Selection& selection,
                      const Box& box);

}  // namespace tensorwell::cli

#endif  // TENSORWELL_CLIENT_CLI_FILL_SLICE_H_
