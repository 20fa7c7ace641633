// How far rounding can move a determinant that someone else's kernel computes.
#ifndef TENSORWELL_CORE_DET_KERNEL_BOUND_H_
#define TENSORWELL_CORE_DET_KERNEL_BOUND_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"
#include "core/det/execution.h"
#include "core/tensor/dtype.h"

namespace tensorwell::det {

// The kernel's determinant is within relative * |determinant| + absolute.
struct KernelBound {
  double relative = 0;
  double absolute = 0;
  // Whether `absolute` admits half of what the determinant would be if no pivot
  // vanished. A singular matrix cannot be told from a regular one then.
  bool hides_rank = false;
};

// For a kernel that eliminates with partial pivoting, on the matrix or on its
// transpose, and multiplies the pivots or adds their logarithms. Up to order 4
// it may also expand in cofactors. `unit` is the largest relative error of one
// of its roundings. The bound is 0 if an entry is not finite.
// docs/spec/determinants.md derives it.
absl::StatusOr<KernelBound> BoundKernelError(const std::byte* matrix,
                                             const DTypeInfo& type,
                                             int64_t order, double unit,
                                             const Execution& execution = {});

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_KERNEL_BOUND_H_
