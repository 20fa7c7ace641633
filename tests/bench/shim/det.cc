// Determinants behind C functions, for tests/bench/det.py.
#include "core/det/det.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace tensorwell {
namespace {

// Matrices per response, so that answers stay in the cache as a server's do.
constexpr int64_t kChunk = 2048;

absl::StatusOr<DetBatch> Unlimited(int dtype, int64_t order, int64_t count) {
  return DetBatch::Create(
      {count, order, order}, *FindDType(dtype), {},
      {.max_exact_seconds = std::numeric_limits<double>::max()});
}

}  // namespace

extern "C" {

bool tensorwell_slogdet(const std::byte* matrices, int dtype, int64_t order,
                        int64_t count, double* sign, double* log_abs_det) {
  const absl::StatusOr<DetBatch> batch = Unlimited(dtype, order, count);
  if (!batch.ok()) return false;
  v1::DetResponse out;
  for (int64_t first = 0; first < count; first += kChunk) {
    out.Clear();
    const std::byte* chunk = matrices + first * batch->matrix_bytes();
    if (!batch->Compute(chunk, std::min(kChunk, count - first), out).ok()) {
      return false;
    }
    std::copy(out.sign().begin(), out.sign().end(), sign + first);
    std::copy(out.log_abs_det().begin(), out.log_abs_det().end(),
              log_abs_det + first);
  }
  return true;
}

double tensorwell_det_estimate(int dtype, int64_t order) {
  const absl::StatusOr<DetBatch> batch = Unlimited(dtype, order, 1);
  return batch.ok() ? batch->seconds_per_matrix() : 0;
}

}  // extern "C"

}  // namespace tensorwell
