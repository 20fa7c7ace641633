// The order in which one tensor visits the elements of another, as a broadcast
// or a transpose does.
#ifndef TENSORWELL_CORE_FILL_WALK_H_
#define TENSORWELL_CORE_FILL_WALK_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// An axis of the tensor that visits, and the step that it takes in the other.
struct WalkedAxis {
  int64_t extent;
  int64_t stride;
};

// Innermost first, merged where they can be. There is at least one.
inline std::vector<WalkedAxis> WalkOf(ShapeView shape, ShapeView strides) {
  std::vector<WalkedAxis> walk;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] <= 1) continue;
    if (!walk.empty() &&
        strides[axis] == walk.back().stride * walk.back().extent) {
      walk.back().extent *= shape[axis];
    } else {
      walk.push_back({shape[axis], strides[axis]});
    }
  }
  if (walk.empty()) walk.push_back({1, 1});
  return walk;
}

// The index that `walk` has reached after so many steps.
inline int64_t IndexAfter(absl::Span<const WalkedAxis> walk, int64_t steps) {
  int64_t index = 0;
  for (const WalkedAxis& axis : walk) {
    index += steps % axis.extent * axis.stride;
    steps /= axis.extent;
  }
  return index;
}

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_WALK_H_
