#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/base/status.h"
#include "core/det/condition.h"

namespace tensorwell::det {
namespace {

constexpr int kMaxClimbs = 5;

// Solves with L*U. Leaving the exchanges out only reorders the rows and columns
// of the inverse, which keeps its 1-norm.
template <typename T>
class Inverse {
 public:
  using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

  explicit Inverse(const MatrixViewOf<T>& factors) : a_(factors) {}

  void Apply(Vector& x) const {
    const int64_t n = a_.rows;
    for (int64_t i = 1; i < n; ++i) {
      x[i] -= Row(i, 0, i).cwiseProduct(x.head(i)).sum();
    }
    for (int64_t i = n - 1; i >= 0; --i) {
      x[i] -= Row(i, i + 1, n).cwiseProduct(x.tail(n - i - 1)).sum();
      x[i] = Over(x[i], a_[i][i]);
    }
  }

  void ApplyTransposed(Vector& x) const {
    const int64_t n = a_.rows;
    for (int64_t i = 0; i < n; ++i) {
      x[i] = Over(x[i], a_[i][i]);
      x.tail(n - i - 1) -= x[i] * Row(i, i + 1, n);
    }
    for (int64_t i = n - 1; i > 0; --i) x.head(i) -= x[i] * Row(i, 0, i);
  }

 private:
  Eigen::Map<const Vector> Row(int64_t i, int64_t begin, int64_t end) const {
    return {a_[i] + begin, end - begin};
  }

  MatrixViewOf<T> a_;
};

// What turns `value` into its magnitude when it multiplies it.
double ToMagnitude(double value) { return std::copysign(1.0, value); }
Complex ToMagnitude(Complex value) {
  return value == 0.0 ? 1 : std::conj(value) / std::abs(value);
}

}  // namespace

// Hager's method with Higham's extra vector (ACM TOMS 14, 1988). Each candidate
// is the norm of the image of a unit vector, and so a lower bound.
template <typename T>
absl::StatusOr<double> EstimateRcond(const Lu<T>& lu, double norm,
                                     const Execution& execution) {
  const Inverse<T> inverse(lu.matrix.view());
  const int64_t n = lu.order();
  typename Inverse<T>::Vector x(n);
  x.setConstant(1 / static_cast<double>(n));
  double estimate = 0;
  for (int64_t climb = 0, previous = -1; climb < kMaxClimbs; ++climb) {
    TW_RETURN_IF_ERROR(execution.CheckCancelled());
    inverse.Apply(x);
    const double candidate = x.template lpNorm<1>();
    if (!std::isfinite(candidate)) return 0.0;
    if (candidate <= estimate) break;
    estimate = candidate;

    for (T& entry : x) entry = ToMagnitude(entry);
    inverse.ApplyTransposed(x);
    if (!x.allFinite()) return 0.0;
    Eigen::Index steepest = 0;
    x.cwiseAbs().maxCoeff(&steepest);
    if (steepest == previous) break;
    previous = steepest;
    x.setUnit(steepest);
  }

  for (int64_t i = 0; i < n; ++i) {
    x[i] = static_cast<double>(i % 2 == 0 ? n + i : -n - i);
  }
  x /= x.template lpNorm<1>();
  inverse.Apply(x);
  if (!x.allFinite()) return 0.0;
  estimate = std::max(estimate, x.template lpNorm<1>());
  return std::min(1.0, 1 / norm / estimate);
}

template absl::StatusOr<double> EstimateRcond(const Lu<double>&, double,
                                              const Execution&);
template absl::StatusOr<double> EstimateRcond(const Lu<Complex>&, double,
                                              const Execution&);

}  // namespace tensorwell::det
