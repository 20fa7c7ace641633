#ifndef TENSORWELL_CORE_DET_FLOATING_H_
#define TENSORWELL_CORE_DET_FLOATING_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "core/det/elimination.h"
#include "core/det/execution.h"
#include "core/det/scaled.h"
#include "core/tensor/dtype.h"

namespace tensorwell::det {

// Determinants in float64 of matrices of one dtype and one order above 0: small
// real ones in SIMD lanes, and the others one at a time.
template <typename T>
class FloatingSolver {
 public:
  FloatingSolver(const DTypeInfo& type, int64_t order,
                 const Execution& execution)
      : type_(type), order_(order), elimination_(type, order, execution) {}

  // The most matrices that Dets takes at once.
  int64_t block_size() const;

  absl::Status Dets(const std::byte* matrices, int64_t count, Answers<T>& out);

  Elimination<T>& elimination() { return elimination_; }

 private:
  // Returns the matrices as float64.
  const std::byte* Widen(const std::byte* matrices, int64_t count);

  const DTypeInfo& type_;
  int64_t order_;
  Elimination<T> elimination_;
  std::vector<double> widened_;
};

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_FLOATING_H_
