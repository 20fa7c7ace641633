#ifndef TENSORWELL_CLIENT_FORMATS_BOX_H_
#define TENSORWELL_CLIENT_FORMATS_BOX_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/io/bytes.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// The part of a tensor that has, on each axis, `extent` positions from `start`.
struct Box {
  Shape start;
  Shape extent;
};

// Writes the elements of `box` to `out`, in the box's own row-major order.
using BoxProducer =
    absl::FunctionRef<absl::Status(const Box& box, ByteSink& out)>;

// Moves `position` to the next one inside `extent`, in row-major order. After
// the last it returns false.
bool Advance(Shape& position, ShapeView extent);

// Visits a non-empty box of a tensor of `shape` as runs of consecutive
// row-major indices, in order and each as long as can be. Stops at the first
// error.
absl::Status ForEachRun(
    ShapeView shape, const Box& box,
    absl::FunctionRef<absl::Status(int64_t first, int64_t count)> visit);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_BOX_H_
