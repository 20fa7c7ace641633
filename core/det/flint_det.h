#ifndef TENSORWELL_CORE_DET_FLINT_DET_H_
#define TENSORWELL_CORE_DET_FLINT_DET_H_

#include <cstdint>
#include <string>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"
#include "core/det/execution.h"
#include "core/det/integer_matrix.h"

namespace tensorwell::det {

// An integer of any size, as far as rounding it needs: its magnitude is
// leading * 2^shift, where the last bit of `leading` is set if any bit was cut.
struct LeadingBits {
  absl::uint128 leading;
  int64_t shift;
  bool negative;
};

// The determinant of the integers, and its digits if `decimal` is not null.
// Refuses work past `max_work`.
absl::StatusOr<LeadingBits> FlintDet(const IntegerMatrix& matrix,
                                     double max_work,
                                     const Execution& execution,
                                     std::string* decimal);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_FLINT_DET_H_
