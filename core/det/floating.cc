#include "core/det/floating.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "core/base/status.h"
#include "core/det/lanes.h"
#include "core/tensor/element.h"

namespace tensorwell::det {

// A block of small matrices fills the widest vectors, and stays in the cache.
template <typename T>
int64_t FloatingSolver<T>::block_size() const {
  constexpr int64_t kBlockEntries = 2048;
  if (!elimination_.suits_lanes()) return 1;
  const int64_t groups = kBlockEntries / kLineWidth / (order_ * order_);
  return std::clamp(groups * kLineWidth, kLineWidth, kMaxLaneMatrices);
}

template <typename T>
absl::Status FloatingSolver<T>::Dets(const std::byte* matrices, int64_t count,
                                     Answer<T>* out) {
  if (elimination_.suits_lanes()) return DetsInLanes(matrices, count, out);
  TW_ASSIGN_OR_RETURN(const Scaled<T> det, elimination_.Det(matrices));
  *out = AnswerFor(det);
  return absl::OkStatus();
}

template <typename T>
absl::Status FloatingSolver<T>::DetsInLanes(const std::byte* matrices,
                                            int64_t count, Answer<T>* out) {
  const int64_t size = order_ * order_;
  const std::byte* doubles = matrices;
  if (type_.dtype != v1::FLOAT64) {
    widened_.resize(count * size);
    LoadDoubles(matrices, type_, absl::MakeSpan(widened_));
    doubles = reinterpret_cast<const std::byte*>(widened_.data());
  }
  LaneResults results;
  EliminateInLanes(doubles, order_, count, results);
  for (int64_t m = 0; m < count; ++m) {
    Scaled<T> det{results.mantissa[m], results.exponent[m]};
    const auto verdict = static_cast<Verdict>(results.verdict[m]);
    if (verdict == Verdict::kSound && det.exponent >= -1022 &&
        det.exponent <= 1023) {
      out[m] = {det.value(), std::copysign(1.0, results.mantissa[m]),
                results.log_abs_det[m]};
      continue;
    }
    const std::byte* matrix = matrices + m * size * type_.size;
    if (!elimination_.Accepts(verdict, matrix)) {
      TW_ASSIGN_OR_RETURN(det, elimination_.StableDet(matrix));
    }
    out[m] = AnswerFor(det);
  }
  return absl::OkStatus();
}

template class FloatingSolver<double>;
template class FloatingSolver<Complex>;

}  // namespace tensorwell::det
