#include "core/det/floating.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/types/span.h"
#include "core/base/status.h"
#include "core/det/balance.h"
#include "core/det/condition.h"
#include "core/det/lanes.h"
#include "core/det/lu_kernels.h"
#include "core/tensor/element.h"

namespace tensorwell::det {
namespace {

// A block of small matrices fills the widest vectors, and stays in the cache.
constexpr int64_t kMaxLanes = 8;
constexpr int64_t kBlockEntries = 2048;

bool IsModerate(double norm) { return norm > 0x1p-300 && norm < 0x1p300; }

// Whether elimination stayed far from both ends of the range. A pivot that is
// tiny beside the norm may come from an underflow, or from rows so unequal that
// they misled the pivoting.
bool IsSound(double smallest_pivot, double norm) {
  return IsModerate(norm) && smallest_pivot >= 0x1p-40 * norm;
}

// Whether the entries other than 0 are moderate and of like size. Balancing
// such a small matrix would change nothing but the rounding.
bool IsLevel(absl::Span<const double> entries, double norm) {
  return IsModerate(norm) &&
         std::all_of(entries.begin(), entries.end(), [norm](double entry) {
           return entry == 0 || std::abs(entry) >= 0x1p-20 * norm;
         });
}

// The largest magnitude, or NaN if an entry is not finite.
double LargestEntry(const MatrixView& a) {
  double largest = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) {
      if (!std::isfinite(a[i][j])) return ScaledDouble::Nan().mantissa;
      largest = std::max(largest, std::abs(a[i][j]));
    }
  }
  return largest;
}

bool IsLowerTriangular(const MatrixView& a) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = i + 1; j < a.columns; ++j) {
      if (a[i][j] != 0) return false;
    }
  }
  return true;
}

ScaledDouble DiagonalProduct(const MatrixView& a) {
  ScaledDouble product;
  for (int64_t k = 0; k < a.rows; ++k) {
    if (!std::isfinite(a[k][k])) return ScaledDouble::Nan();
    product.MultiplyBy(a[k][k]);
  }
  return product;
}

ScaledDouble DetOfFactors(const Lu& lu) {
  ScaledDouble det = DiagonalProduct(lu.matrix());
  for (int64_t k = 0; k < lu.matrix().rows; ++k) {
    if (lu.pivot_rows()[k] != k) det.mantissa = -det.mantissa;
  }
  return det;
}

double SmallestPivot(const MatrixView& factors) {
  double smallest = std::numeric_limits<double>::infinity();
  for (int64_t k = 0; k < factors.rows; ++k) {
    smallest = std::min(smallest, std::abs(factors[k][k]));
  }
  return smallest;
}

}  // namespace

int64_t FloatingSolver::block_size() const {
  if (order_ > kMaxLaneOrder) return 1;
  const int64_t groups = kBlockEntries / kMaxLanes / (order_ * order_);
  return std::clamp(groups * kMaxLanes, kMaxLanes, kMaxLaneMatrices);
}

absl::Status FloatingSolver::Dets(const std::byte* matrices, int64_t count,
                                  Answer* out) {
  if (order_ <= kMaxLaneOrder) return SmallDets(matrices, count, out);
  TW_ASSIGN_OR_RETURN(const ScaledDouble det, LargeDet(matrices));
  *out = AnswerFor(det);
  return absl::OkStatus();
}

absl::Status FloatingSolver::SmallDets(const std::byte* matrices, int64_t count,
                                       Answer* out) {
  const int64_t size = order_ * order_;
  const std::byte* doubles = matrices;
  if (type_.dtype != v1::FLOAT64) {
    doubles = reinterpret_cast<const std::byte*>(Widen(matrices, count).data());
  }
  LaneResults results;
  EliminateInLanes(doubles, order_, count, results);
  for (int64_t m = 0; m < count; ++m) {
    ScaledDouble det{results.mantissa[m], results.exponent[m]};
    const bool sound = IsSound(results.smallest_pivot[m], results.norm[m]);
    if (sound && det.exponent >= -1022 && det.exponent <= 1023) {
      out[m] = {TimesPowerOfTwo(det.mantissa, det.exponent),
                std::copysign(1.0, det.mantissa), results.log_abs_det[m]};
      continue;
    }
    const std::byte* matrix = matrices + m * size * type_.size;
    if (!sound && !IsLevel(Widen(matrix, 1), results.norm[m])) {
      TW_ASSIGN_OR_RETURN(det, BalancedDet(matrix));
    }
    out[m] = AnswerFor(det);
  }
  return absl::OkStatus();
}

absl::Span<const double> FloatingSolver::Widen(const std::byte* matrices,
                                               int64_t count) {
  const auto size = static_cast<size_t>(count * order_ * order_);
  entries_.resize(std::max(entries_.size(), size));
  LoadDoubles(matrices, type_, {entries_.data(), size});
  return {entries_.data(), size};
}

absl::StatusOr<ScaledDouble> FloatingSolver::LargeDet(const std::byte* matrix) {
  const MatrixView& a = Load(matrix);
  const double norm = OneNorm(a);
  if (IsModerate(norm)) {
    // Pivoting would make a lower triangle dense, and lose digits to it.
    if (IsLowerTriangular(a)) return DiagonalProduct(a);
    TW_RETURN_IF_ERROR(Factor());
    const ScaledDouble det = DetOfFactors(*lu_);
    if (!std::isnan(det.mantissa) && IsSound(SmallestPivot(a), norm)) {
      factored_ = matrix;
      factored_norm_ = norm;
      return det;
    }
  }
  return BalancedDet(matrix);
}

// Balances what is left before each panel, since over many panels entries can
// grow or decay past the whole range.
absl::StatusOr<ScaledDouble> FloatingSolver::BalancedDet(
    const std::byte* matrix) {
  const MatrixView& a = Load(matrix);
  if (std::isnan(LargestEntry(a))) return ScaledDouble::Nan();
  if (IsLowerTriangular(a)) return DiagonalProduct(a);
  int64_t exponent = 0;
  for (int64_t first = 0; first < order_; first += Lu::kPanelWidth) {
    TW_ASSIGN_OR_RETURN(const int64_t taken_out,
                        Balance(a.Corner(first), cancelled_));
    exponent += taken_out;
    TW_RETURN_IF_ERROR(lu_->EliminatePanel(first, cancelled_));
  }
  ScaledDouble det = DetOfFactors(*lu_);
  det.exponent += exponent;
  return det;
}

absl::StatusOr<double> FloatingSolver::Rcond(const std::byte* matrix) {
  if (matrix == factored_)
    return EstimateRcond(*lu_, factored_norm_, cancelled_);
  const MatrixView& a = Load(matrix);
  double norm = OneNorm(a);
  if (!IsModerate(norm)) {
    const double largest = LargestEntry(a);
    if (std::isnan(largest) || largest == 0) return largest;
    // One factor for all entries keeps the condition number.
    const int shift = -ExponentOf(largest);
    for (int64_t i = 0; i < order_; ++i) {
      for (int64_t j = 0; j < order_; ++j) {
        a[i][j] = TimesPowerOfTwo(a[i][j], shift);
      }
    }
    norm = OneNorm(a);
  }
  TW_RETURN_IF_ERROR(Factor());
  return EstimateRcond(*lu_, norm, cancelled_);
}

const MatrixView& FloatingSolver::Load(const std::byte* matrix) {
  if (!lu_) lu_.emplace(order_);
  factored_ = nullptr;
  const MatrixView& a = lu_->matrix();
  for (int64_t i = 0; i < order_; ++i) {
    LoadDoubles(matrix + i * order_ * type_.size, type_,
                absl::MakeSpan(a[i], order_));
  }
  return a;
}

absl::Status FloatingSolver::Factor() {
  for (int64_t first = 0; first < order_; first += Lu::kPanelWidth) {
    TW_RETURN_IF_ERROR(lu_->EliminatePanel(first, cancelled_));
  }
  return absl::OkStatus();
}

}  // namespace tensorwell::det
