#include "core/tensor/shape.h"

#include "absl/strings/str_join.h"
#include "core/base/status.h"

namespace tensorwell {

absl::StatusOr<int64_t> ElementCount(ShapeView shape) {
  if (shape.size() > kMaxRank) {
    return Invalid("shape has ", shape.size(), " axes; use at most ", kMaxRank);
  }
  int64_t product = 1;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) {
      return Invalid("shape ", FormatShape(shape), " has a negative extent (",
                     extent, "); extents must be 0 or more");
    }
    empty |= extent == 0;
    if (extent != 0 && __builtin_mul_overflow(product, extent, &product)) {
      return Invalid("shape ", FormatShape(shape),
                     " overflows: its extents must multiply to at most 2^63-1");
    }
  }
  return empty ? 0 : product;
}

absl::StatusOr<int64_t> ByteSize(ShapeView shape, int element_size) {
  TW_ASSIGN_OR_RETURN(int64_t size, ElementCount(shape));
  if (__builtin_mul_overflow(size, element_size, &size)) {
    return Invalid("shape ", FormatShape(shape),
                   " takes more than 2^63-1 bytes; use a slice of it");
  }
  return size;
}

Shape Strides(ShapeView shape) {
  Shape strides(shape.size());
  int64_t stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

absl::StatusOr<Shape> BroadcastStrides(ShapeView from, ShapeView to) {
  const auto mismatch = [&] {
    return Invalid("shape ", FormatShape(from), " does not broadcast to ",
                   FormatShape(to),
                   "; from the last axis back, each extent must be 1 or equal");
  };
  if (from.size() > to.size()) return mismatch();
  const Shape own = Strides(from);
  const size_t added = to.size() - from.size();
  Shape strides(to.size(), 0);
  for (size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    if (from[axis] != to[added + axis]) return mismatch();
    strides[added + axis] = own[axis];
  }
  return strides;
}

absl::StatusOr<Shape> BatchShapeOf(ShapeView matrices) {
  if (matrices.size() < 2 || matrices.back() != matrices[matrices.size() - 2]) {
    return Invalid(
        "a determinant needs square matrices, of shape [..., M, M], but the "
        "shape is ",
        FormatShape(matrices));
  }
  return Shape(matrices.begin(), matrices.end() - 2);
}

std::string FormatShape(ShapeView shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ", "), "]");
}

}  // namespace tensorwell
