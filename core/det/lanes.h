// Elimination of small matrices, one per SIMD lane.
#ifndef TENSORWELL_CORE_DET_LANES_H_
#define TENSORWELL_CORE_DET_LANES_H_

#include <cstddef>
#include <cstdint>

namespace tensorwell::det {

inline constexpr int64_t kMaxLaneOrder = 32;
inline constexpr int64_t kMaxLaneMatrices = 128;

// What partial pivoting gave for each matrix.
struct alignas(64) LaneResults {
  // The determinant, as the fields of a ScaledDouble.
  double mantissa[kMaxLaneMatrices];
  int64_t exponent[kMaxLaneMatrices];
  // Of use only where the determinant is a normal double.
  double log_abs_det[kMaxLaneMatrices];
  int64_t verdict[kMaxLaneMatrices];  // A Verdict.
};

// LU with partial pivoting of up to kMaxLaneMatrices row-major float64 matrices
// of an order from 1 to kMaxLaneOrder. `matrices` needs no alignment.
// `watch_growth` is there so that the benchmark can tell what that costs.
void EliminateInLanes(const std::byte* matrices, int64_t order, int64_t count,
                      LaneResults& out, bool watch_growth = true);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LANES_H_
