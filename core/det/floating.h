#ifndef TENSORWELL_CORE_DET_FLOATING_H_
#define TENSORWELL_CORE_DET_FLOATING_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/det/cancellation.h"
#include "core/det/lu.h"
#include "core/det/scaled_double.h"
#include "core/tensor/dtype.h"

namespace tensorwell::det {

// Determinants and condition estimates in float64, of matrices of one dtype and
// one order above 0. It keeps its memory from one matrix to the next.
class FloatingSolver {
 public:
  FloatingSolver(const DTypeInfo& type, int64_t order, Cancelled cancelled)
      : type_(type), order_(order), cancelled_(cancelled) {}

  // The most matrices that Dets takes at once.
  int64_t block_size() const;

  absl::Status Dets(const std::byte* matrices, int64_t count, Answer* out);

  // Reuses the factorisation if Dets has just made it for the same matrix.
  absl::StatusOr<double> Rcond(const std::byte* matrix);

 private:
  absl::Status SmallDets(const std::byte* matrices, int64_t count, Answer* out);
  absl::StatusOr<ScaledDouble> LargeDet(const std::byte* matrix);
  absl::StatusOr<ScaledDouble> BalancedDet(const std::byte* matrix);

  // Copies small matrices into entries_.
  absl::Span<const double> Widen(const std::byte* matrices, int64_t count);
  // Copies a matrix into lu_.
  const MatrixView& Load(const std::byte* matrix);
  absl::Status Factor();

  const DTypeInfo& type_;
  int64_t order_;
  Cancelled cancelled_;
  std::vector<double> entries_;
  std::optional<Lu> lu_;
  // The matrix whose plain factorisation lu_ holds, if any, and its 1-norm.
  const std::byte* factored_ = nullptr;
  double factored_norm_ = 0;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_FLOATING_H_
