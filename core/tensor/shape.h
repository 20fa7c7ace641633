// Checked arithmetic on extents.
#ifndef TENSORWELL_CORE_TENSOR_SHAPE_H_
#define TENSORWELL_CORE_TENSOR_SHAPE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace tensorwell {

// Extents, outermost first. Empty for a scalar.
using Shape = std::vector<int64_t>;
using ShapeView = absl::Span<const int64_t>;

// NumPy's limit too.
inline constexpr int kMaxRank = 64;

// Refuses more than kMaxRank axes, a negative extent, and non-zero extents
// whose product passes 2^63-1. So no product of a valid shape's extents
// overflows.
absl::StatusOr<int64_t> ElementCount(ShapeView shape);

// The same, and refuses a size past 2^63-1 bytes.
absl::StatusOr<int64_t> ByteSize(ShapeView shape, int element_size);

// Row-major strides, in elements, of a valid shape.
Shape Strides(ShapeView shape);

// For each axis of `to`, the stride with which it walks a tensor of shape
// `from` under NumPy's broadcasting: 0 where that tensor repeats.
absl::StatusOr<Shape> BroadcastStrides(ShapeView from, ShapeView to);

// The shape of a batch of square matrices without its last two axes. Refuses
// any other shape.
absl::StatusOr<Shape> BatchShapeOf(ShapeView matrices);

// "[2, 3]".
std::string FormatShape(ShapeView shape);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_SHAPE_H_
