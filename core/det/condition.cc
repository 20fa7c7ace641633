#include "core/det/condition.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/base/status.h"

namespace tensorwell::det {
namespace {

constexpr int kMaxClimbs = 5;

// Solves with L*U. Leaving the row exchanges out only reorders the columns of
// the inverse, which keeps its 1-norm.
class Inverse {
 public:
  explicit Inverse(const MatrixView& factors) : a_(factors) {}

  void Apply(Eigen::VectorXd& x) const {
    const int64_t n = a_.rows;
    for (int64_t i = 1; i < n; ++i) x[i] -= Row(i, 0, i).dot(x.head(i));
    for (int64_t i = n - 1; i >= 0; --i) {
      x[i] = (x[i] - Row(i, i + 1, n).dot(x.tail(n - i - 1))) / a_[i][i];
    }
  }

  void ApplyTransposed(Eigen::VectorXd& x) const {
    const int64_t n = a_.rows;
    for (int64_t i = 0; i < n; ++i) {
      x[i] /= a_[i][i];
      x.tail(n - i - 1) -= x[i] * Row(i, i + 1, n);
    }
    for (int64_t i = n - 1; i > 0; --i) x.head(i) -= x[i] * Row(i, 0, i);
  }

 private:
  Eigen::Map<const Eigen::VectorXd> Row(int64_t i, int64_t begin,
                                        int64_t end) const {
    return {a_[i] + begin, end - begin};
  }

  MatrixView a_;
};

}  // namespace

// Hager's method with Higham's extra vector (ACM TOMS 14, 1988). Each candidate
// is the norm of the image of a unit vector, and so a lower bound.
absl::StatusOr<double> EstimateRcond(const Lu& lu, double norm,
                                     Cancelled cancelled) {
  const Inverse inverse(lu.matrix());
  const int64_t n = lu.matrix().rows;
  Eigen::VectorXd x = Eigen::VectorXd::Constant(n, 1 / static_cast<double>(n));
  double estimate = 0;
  for (int64_t climb = 0, previous = -1; climb < kMaxClimbs; ++climb) {
    TW_RETURN_IF_ERROR(CheckCancelled(cancelled));
    inverse.Apply(x);
    const double candidate = x.lpNorm<1>();
    if (!std::isfinite(candidate)) return 0.0;
    if (candidate <= estimate) break;
    estimate = candidate;

    for (double& entry : x) entry = std::copysign(1.0, entry);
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
  x /= x.lpNorm<1>();
  inverse.Apply(x);
  if (!x.allFinite()) return 0.0;
  estimate = std::max(estimate, x.lpNorm<1>());
  return std::min(1.0, 1 / norm / estimate);
}

}  // namespace tensorwell::det
