// Elimination of small matrices, one per SIMD lane.
#ifndef TENSORWELL_CORE_DET_LANES_H_
#define TENSORWELL_CORE_DET_LANES_H_

#include <cstdint>

#include "core/det/scaled_double.h"

namespace tensorwell::det {

inline constexpr int64_t kMaxLaneOrder = 32;

// What plain elimination gave, and what is needed to judge it.
struct Elimination {
  ScaledDouble det;
  double smallest_pivot;  // Its magnitude.
  double norm;            // Not finite if an entry is not.
};

// LU with partial pivoting of `count` row-major matrices of an order from 1 to
// kMaxLaneOrder. It fuses no operations, so every target gives the same bits.
void EliminateInLanes(const double* matrices, int64_t order, int64_t count,
                      Elimination* out);

}  // namespace tensorwell::det

#endif  // TENSORWELL_CORE_DET_LANES_H_
