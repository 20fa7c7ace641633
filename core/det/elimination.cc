#include "core/det/elimination.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/det/condition.h"
#include "core/det/lanes.h"
#include "core/det/lu_kernels.h"

namespace tensorwell::det {
namespace {

// Rook pivoting steps in when a row passes this many times the largest entry
// that elimination started with.
constexpr double kRookCeiling = 8;

// Whether the entries other than 0 are of such like size that balancing a small
// matrix would change only the rounding.
template <typename T>
bool IsLevel(const MatrixViewOf<T>& a) {
  double least = kInfinite;
  double largest = 0;
  int64_t zeros = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) {
      const double size = Size(a[i][j]);
      zeros += size == 0 ? 1 : 0;
      least = std::min(least, size == 0 ? kInfinite : size);
      largest = std::max(largest, size);
    }
  }
  const double spread = largest / least;
  if (zeros < a.rows - 1) return spread <= 0x1p16;
  // So many zeros may hide a triangle, which pivoting would make dense. Its
  // inverse, which then magnifies errors, grows by 1 + spread with each row.
  return static_cast<double>(a.rows - 1) * std::log2(1 + spread) <= 24;
}

// The complex forms of two kernels in lu_kernels.h.
void AddColumnSums(const MatrixViewOf<Complex>& a, double* sums) {
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) sums[j] += Modulus(a[i][j]);
  }
}

double Growth(const MatrixViewOf<Complex>& factors, int64_t first,
              int64_t count, const double* column_sums) {
  double growth = 0;
  for (int64_t i = first; i < first + count; ++i) {
    for (int64_t j = i; j < factors.columns; ++j) {
      const double size = Size(factors[i][j]);
      if (size > growth * column_sums[j]) growth = size / column_sums[j];
    }
  }
  return growth;
}

}  // namespace

template <typename T>
absl::StatusOr<Scaled<T>> Elimination<T>::Det(const std::byte* matrix) {
  const MatrixViewOf<T>& a = Load(matrix);
  // Pivoting would make a lower triangle dense, and lose digits to it. A real
  // result of the lanes may stand although they do not look for one, so an
  // Assessment must be of what they did.
  const bool follows_lanes = !kIsComplex<T> && order_ <= kMaxLaneOrder;
  if (!IsModerate(norm_) || (!follows_lanes && IsTriangular(a))) {
    return StableDet(matrix);
  }
  TW_RETURN_IF_ERROR(FactorWithPartialPivoting(*lu_, execution_));
  verdict_ = JudgeFactors();
  if (!Accepts(verdict_, matrix)) return StableDet(matrix);
  return Found(matrix, Method::kPartialPivoting, lu_->Det());
}

template <typename T>
bool Elimination<T>::IsCleared() {
  if (!IsFactorised()) return true;
  if (method_ == Method::kRookPivoting || verdict_ != Verdict::kSound)
    return false;
  if (!screen_) screen_.emplace(order_);
  return screen_->Clears(*lu_, column_sums_.data(), growth_);
}

template <typename T>
bool Elimination<T>::Accepts(Verdict verdict, const std::byte* matrix) {
  if (verdict != Verdict::kSmallPivot) return verdict != Verdict::kUnstable;
  if (order_ > kMaxLaneOrder) return false;
  LoadRows(matrix, type_, copy_.Resize(order_, order_));
  return IsLevel(copy_.view());
}

// Balances what is left before each panel, since over many panels entries can
// decay past the whole range.
template <typename T>
absl::StatusOr<Scaled<T>> Elimination<T>::StableDet(const std::byte* matrix) {
  const MatrixViewOf<T>& a = Load(matrix);
  if (!std::isfinite(norm_) && std::isnan(LargestEntry(a))) {
    return Found(matrix, Method::kNotFinite, Scaled<T>::Nan());
  }
  if (IsTriangular(a)) {
    return Found(matrix, Method::kTriangle, lu_->DiagonalProduct());
  }
  const double ceiling = TimesPowerOfTwo(kRookCeiling, kBalancedExponent + 1);
  scaling_ = Scaling(order_);
  for (int64_t first = 0; first < order_; first += kPanelWidth) {
    TW_ASSIGN_OR_RETURN(const bool matched,
                        Balance(a, first, scaling_, execution_));
    if (!matched) {
      return Found(matrix, first == 0 ? Method::kZeros : Method::kRookPivoting,
                   Scaled<T>::Zero());
    }
    const int64_t end = std::min(first + kPanelWidth, order_);
    TW_RETURN_IF_ERROR(
        EliminateWithRookPivoting(*lu_, first, end, ceiling, execution_));
    for (int64_t k = first; k < end; ++k) {
      std::swap(scaling_.rows[k], scaling_.rows[lu_->pivot_rows[k]]);
      std::swap(scaling_.columns[k], scaling_.columns[lu_->pivot_columns[k]]);
    }
  }
  Scaled<T> det = lu_->Det();
  det.exponent -= scaling_.Sum();
  return Found(matrix, Method::kRookPivoting, det);
}

template <typename T>
Scaled<T> Elimination<T>::Found(const std::byte* matrix, Method method,
                                Scaled<T> det) {
  solved_ = matrix;
  method_ = method;
  is_singular_ = det.mantissa == 0.0;
  return det;
}

template <typename T>
const MatrixViewOf<T>& Elimination<T>::Load(const std::byte* matrix) {
  if (!lu_) lu_.emplace(order_);
  solved_ = nullptr;
  const MatrixViewOf<T>& a = lu_->matrix.view();
  // Each task has its own line of sums, and the first line ends as the total.
  const int64_t line = WholeLines(order_);
  column_sums_.assign(((order_ - 1) / kPanelWidth + 1) * line, 0);
  execution_.RunInParts(
      0, order_, kPanelWidth, [&](int64_t first, int64_t count) {
        double* sums = &column_sums_[first / kPanelWidth * line];
        constexpr int64_t kRowsInCache = 32;
        for (int64_t i = first; i < first + count; i += kRowsInCache) {
          const int64_t rows = std::min(kRowsInCache, first + count - i);
          const MatrixViewOf<T> block = a.Block(i, 0, rows, order_);
          LoadRows(matrix + i * order_ * type_.size, type_, block);
          AddColumnSums(block, sums);
        }
      });
  norm_ = 0;
  for (int64_t j = 0; j < order_; ++j) {
    double& sum = column_sums_[j];
    for (int64_t k = line + j; k < std::ssize(column_sums_); k += line) {
      sum += column_sums_[k];
    }
    norm_ = std::isnan(sum) ? kInfinite : std::max(norm_, sum);
  }
  return a;
}

template <typename T>
Verdict Elimination<T>::JudgeFactors() {
  const MatrixViewOf<T>& factors = lu_->matrix.view();
  growth_ = 0;
  std::mutex mutex;
  execution_.RunInParts(
      0, order_, kPanelWidth, [&](int64_t first, int64_t count) {
        const double growth =
            Growth(factors, first, count, column_sums_.data());
        const std::lock_guard lock(mutex);
        growth_ = std::max(growth_, growth);
      });
  if (!(growth_ <= kMostGrowth)) return Verdict::kUnstable;
  for (int64_t k = 0; k < order_; ++k) {
    const double least = std::max(kLeastPivotOfNorm * norm_,
                                  kLeastPivotOfColumn * column_sums_[k]);
    if (!(Size(factors[k][k]) >= least)) return Verdict::kSmallPivot;
  }
  return Verdict::kSound;
}

template <typename T>
absl::StatusOr<Assessment> Elimination<T>::Assess(const std::byte* matrix,
                                                  const Questions& questions) {
  if (matrix != solved_) TW_RETURN_IF_ERROR(Det(matrix).status());
  if (method_ == Method::kNotFinite) {
    return Assessment{kNotANumber, kNotANumber, kNotANumber};
  }
  std::optional<double> rcond;
  if (questions.rcond && method_ == Method::kPartialPivoting) {
    TW_ASSIGN_OR_RETURN(rcond, EstimateRcond(*lu_, norm_, execution_));
  }
  Assessment assessment;
  if (questions.condition) {
    TW_ASSIGN_OR_RETURN(assessment, Magnification(matrix));
  }
  if (questions.rcond && !rcond) {
    TW_ASSIGN_OR_RETURN(rcond, StableRcond(matrix));
  }
  assessment.rcond = rcond.value_or(0);
  return assessment;
}

template <typename T>
absl::StatusOr<Assessment> Elimination<T>::Magnification(
    const std::byte* matrix) {
  // Only StableDet tells a 0 that is certain from one that rounding made.
  if (is_singular_ && method_ == Method::kPartialPivoting) {
    TW_RETURN_IF_ERROR(StableDet(matrix).status());
    is_singular_ = true;
  }
  solved_ = nullptr;
  if (is_singular_) {
    return Assessment{.condition = kInfinite,
                      .magnification = IsFactorised() ? kInfinite : 0};
  }
  if (!IsFactorised()) {
    const auto order = static_cast<double>(order_);
    return Assessment{.condition = order, .magnification = order};
  }
  TW_ASSIGN_OR_RETURN(
      const Sensitivity sensitivity,
      MeasureSensitivity(
          matrix, type_, *lu_,
          method_ == Method::kRookPivoting ? scaling_ : Scaling(order_),
          execution_));
  return Assessment{.condition = sensitivity.condition,
                    .magnification = std::max(sensitivity.condition,
                                              sensitivity.elimination)};
}

// `rcond` is of the matrix as it is given, so balanced factors are of no use.
template <typename T>
absl::StatusOr<double> Elimination<T>::StableRcond(const std::byte* matrix) {
  const MatrixViewOf<T>& a = Load(matrix);
  const double largest = LargestEntry(a);
  if (largest == 0) return 0.0;
  // One factor for all entries keeps the condition number.
  const int shift = -ExponentOf(largest);
  for (int64_t i = 0; i < order_; ++i) {
    for (int64_t j = 0; j < order_; ++j) {
      a[i][j] = TimesPowerOfTwo(a[i][j], shift);
    }
  }
  std::vector<double> sums(WholeLines(order_), 0);
  AddColumnSums(a, sums.data());
  TW_RETURN_IF_ERROR(
      EliminateWithRookPivoting(*lu_, 0, order_, 2 * kRookCeiling, execution_));
  return EstimateRcond(*lu_, *std::max_element(sums.begin(), sums.end()),
                       execution_);
}

template class Elimination<double>;
template class Elimination<Complex>;

}  // namespace tensorwell::det
