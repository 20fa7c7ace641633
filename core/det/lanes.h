// Elimination of small matrices, one per SIMD lane.
#ifndef TENSORWELL_CORE_DET_LANES_H_
#define TENSORWELL_CORE_DET_LANES_H_

#include <cstddef>
#include <cstdint>

#include "core/det/scaled.h"
#include "core/det/verdict.h"

namespace tensorwell::det {

inline constexpr int64_t kMaxLaneOrder = 32;
inline constexpr int64_t kMaxLaneMatrices = kMostAnswers;

// What partial pivoting gave for each matrix.
struct alignas(64) LaneResults {
  // Whether the verdict is kSound, and the determinant a normal double.
  bool IsPlain(int64_t m) const {
    return static_cast<Verdict>(verdict[m]) == Verdict::kSound &&
           exponent[m] >= -1022 && exponent[m] <= 1023;
  }

  // The determinant, as the fields of a ScaledDouble.
  double mantissa[kMaxLaneMatrices];
  int64_t exponent[kMaxLaneMatrices];
  int64_t verdict[kMaxLaneMatrices];  // A Verdict.
};

// LU with partial pivoting of up to kMaxLaneMatrices row-major float64 matrices
// of an order from 1 to kMaxLaneOrder. `matrices` needs no alignment.
// Only the answers for plain results are of use, and `are_all_normal` says
// whether all are plain.
//
// `watch_growth` is there so that the benchmark can tell what that costs.
void EliminateInLanes(const std::byte* matrices, int64_t order, int64_t count,
                      LaneResults& out, Answers<double>& answers,
                      bool watch_growth = true);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LANES_H_
