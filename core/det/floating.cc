#include "core/det/floating.h"

#include <algorithm>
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
                                     Answers<T>& out) {
  if (!elimination_.suits_lanes()) {
    TW_ASSIGN_OR_RETURN(const Scaled<T> det, elimination_.Det(matrices));
    out.Set(0, AnswerFor(det));
  } else if constexpr (!kIsComplex<T>) {
    LaneResults results;
    EliminateInLanes(Widen(matrices, count), order_, count, results, out);
    for (int64_t m = 0; !out.are_all_normal && m < count; ++m) {
      if (results.IsPlain(m)) continue;
      ScaledDouble det{results.mantissa[m], results.exponent[m]};
      const std::byte* matrix = matrices + m * order_ * order_ * type_.size;
      if (!elimination_.Accepts(static_cast<Verdict>(results.verdict[m]),
                                matrix)) {
        TW_ASSIGN_OR_RETURN(det, elimination_.StableDet(matrix));
      }
      out.Set(m, AnswerFor(det));
    }
  }
  return absl::OkStatus();
}

template <typename T>
const std::byte* FloatingSolver<T>::Widen(const std::byte* matrices,
                                          int64_t count) {
  if (type_.dtype == v1::FLOAT64) return matrices;
  widened_.resize(count * order_ * order_);
  LoadDoubles(matrices, type_, absl::MakeSpan(widened_));
  return reinterpret_cast<const std::byte*>(widened_.data());
}

template class FloatingSolver<double>;
template class FloatingSolver<Complex>;

}  // namespace tensorwell::det
