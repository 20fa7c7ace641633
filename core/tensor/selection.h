#ifndef TENSORWELL_CORE_TENSOR_SELECTION_H_
#define TENSORWELL_CORE_TENSOR_SELECTION_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/tensor.pb.h"

namespace tensorwell {

using AxisSlices = google::protobuf::RepeatedPtrField<v1::AxisSlice>;

// The indices first, first + step, ..., `count` of them.
struct Progression {
  int64_t first;
  int64_t step;
  int64_t count;
};

// The indices from `min` to `max`, both included.
struct IndexBounds {
  int64_t min;
  int64_t max;
};

// The elements that a NumPy-style slice picks from a tensor, in the slice's own
// row-major order. An `offset` and a `count` name a run in that order, and must
// lie inside size().
class Selection {
 public:
  // With no `slices`, the whole tensor.
  static absl::StatusOr<Selection> Create(ShapeView tensor_shape,
                                          const AxisSlices& slices = {});

  const Shape& shape() const { return shape_; }
  int64_t size() const { return size_; }

  // How many elements lie next to each other in the tensor before the slice
  // jumps: 1 if it has a step.
  int64_t run_length() const {
    return loops_.back().step == 1 ? loops_.back().count : 1;
  }

  // Visits the run as progressions of row-major indices in the tensor, in order
  // and each as long as the slice allows.
  void ForEachProgression(int64_t offset, int64_t count,
                          absl::FunctionRef<void(Progression)> visit) const;

  // The extremes over a non-empty run of sum(position[axis] * strides[axis]).
  // With BroadcastStrides, that is the part of an operand that the run reads.
  IndexBounds Reach(int64_t offset, int64_t count, ShapeView strides) const;

 private:
  Selection() = default;

  void MergeAxes(ShapeView tensor_shape);

  Shape shape_;
  int64_t size_ = 1;
  std::vector<Progression> axes_;  // Positions, per axis of the tensor.

  // The same elements as nested loops over indices, with as few levels as can
  // be, outermost first. There is at least one level.
  struct Loop {
    int64_t step;
    int64_t count;
  };
  int64_t first_index_ = 0;
  std::vector<Loop> loops_;
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_SELECTION_H_
