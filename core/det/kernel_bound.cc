#include "core/det/kernel_bound.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "core/base/float_environment.h"
#include "core/base/status.h"
#include "core/det/condition.h"
#include "core/det/lu.h"

namespace tensorwell::det {
namespace {

constexpr int64_t kMaxCofactorOrder = 4;

// Past this relative error, terms of higher order count too.
constexpr double kMostOfFirstOrder = 0.25;

// Brings each column's largest entry near 1, which changes no choice of pivot.
template <typename T>
Scaling ScaleColumns(const MatrixViewOf<T>& a) {
  std::vector<double> largest(a.columns, 0);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) {
      largest[j] = std::max(largest[j], Size(a[i][j]));
    }
  }
  Scaling scaling(a.rows);
  for (int64_t j = 0; j < a.columns; ++j) {
    if (largest[j] != 0) scaling.columns[j] = -ExponentOf(largest[j]);
  }
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) {
      a[i][j] = TimesPowerOfTwo(a[i][j], scaling.columns[j]);
    }
  }
  return scaling;
}

template <typename T>
std::vector<double> ColumnLengths(const MatrixViewOf<T>& a) {
  std::vector<double> lengths(a.columns, 0);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t j = 0; j < a.columns; ++j) lengths[j] += std::norm(a[i][j]);
  }
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

// The sum of the magnitudes of all terms of the determinant.
template <typename T>
double Permanent(const MatrixViewOf<T>& a) {
  std::array<int, kMaxCofactorOrder> columns = {0, 1, 2, 3};
  const int64_t n = std::min(a.rows, kMaxCofactorOrder);
  double sum = 0;
  do {
    double term = 1;
    for (int64_t i = 0; i < n; ++i) term *= std::abs(a[i][columns[i]]);
    sum += term;
  } while (std::next_permutation(columns.begin(), columns.begin() + n));
  return sum;
}

// Holds at any condition: the determinant is linear in each column, and at most
// the product of their lengths (Hadamard). `lengths` are those of the matrix,
// and `error` is the relative error of a sum of products in L * U.
template <typename T>
double HadamardBound(const MatrixViewOf<T>& factors,
                     const std::vector<double>& lengths, double error,
                     int64_t exponent) {
  // No multiplier passes 1, so this bounds each entry of a column of |L| |U|.
  std::vector<double> sums(factors.columns, 0);
  for (int64_t i = 0; i < factors.rows; ++i) {
    for (int64_t j = i; j < factors.columns; ++j)
      sums[j] += Modulus(factors[i][j]);
  }
  ScaledDouble product = {1, exponent};
  double log_of_growth = 0;
  const double root = std::sqrt(static_cast<double>(factors.rows));
  for (int64_t j = 0; j < factors.columns; ++j) {
    if (lengths[j] == 0) return 0;
    product.MultiplyBy(lengths[j]);
    log_of_growth += std::log1p(error * root * sums[j] / lengths[j]);
  }
  const double growth = std::expm1(log_of_growth);
  if (!std::isfinite(growth)) return kInfinite;
  product.MultiplyBy(growth);
  return product.value();
}

// Repeats the kernel's elimination of `entries`, in float64.
template <typename T>
absl::StatusOr<KernelBound> BoundElimination(const std::vector<T>& entries,
                                             Lu<T>& lu, double unit,
                                             const Execution& execution) {
  const DTypeInfo& type = InfoOf(kIsComplex<T> ? v1::COMPLEX128 : v1::FLOAT64);
  const auto* elements = reinterpret_cast<const std::byte*>(entries.data());
  const MatrixViewOf<T>& a = lu.matrix.view();
  LoadRows(elements, type, a);
  const Scaling scaling = ScaleColumns(a);
  const std::vector<double> lengths = ColumnLengths(a);

  const auto n = static_cast<double>(a.rows);
  // A complex product or quotient is off by up to about three roundings.
  if (kIsComplex<T>) unit *= 3;
  // An entry is rounded up to n times, and independent errors mostly cancel.
  const double error = std::min(n, 4 * std::sqrt(n)) * unit;
  const double from_cofactors =
      a.rows <= kMaxCofactorOrder ? n * (n + 1) / 2 * unit * Permanent(a) : 0;
  KernelBound bound = {.absolute =
                           TimesPowerOfTwo(from_cofactors, -scaling.Sum())};

  TW_RETURN_IF_ERROR(FactorWithPartialPivoting(lu, execution));
  // A logarithm's absolute error is a relative one of the determinant.
  double logarithms = 1;
  double pivots = 1;
  ScaledDouble if_regular = {1, -scaling.Sum()};
  for (int64_t k = 0; k < a.rows; ++k) {
    pivots *= std::abs(a[k][k]);
    // A pivot that is mere rounding counts as its column's largest entry, 1.
    if (std::norm(a[k][k]) > error) if_regular.MultiplyBy(std::abs(a[k][k]));
    if (a[k][k] == 0.0) continue;
    logarithms +=
        std::abs(std::log(std::abs(a[k][k])) -
                 static_cast<double>(scaling.columns[k]) * std::numbers::ln2);
  }
  bound.relative = std::expm1((error + 2 * unit) * logarithms);

  const double hadamard = HadamardBound(a, lengths, error, -scaling.Sum());
  TW_ASSIGN_OR_RETURN(
      const Sensitivity sensitivity,
      MeasureSensitivity(elements, type, lu, scaling, execution));
  const double first_order =
      error * (sensitivity.condition + sensitivity.elimination);
  if (first_order < kMostOfFirstOrder) {
    bound.relative += first_order / (1 - first_order);
    // An error past a double's range is still a small share of the determinant.
    if (std::isinf(bound.absolute)) {
      bound.relative += from_cofactors / (pivots * (1 - first_order));
      bound.absolute = 0;
    }
  } else {
    bound.absolute += hadamard;
    bound.hides_rank = bound.absolute > if_regular.value() / 2;
  }
  return bound;
}

template <typename T>
absl::StatusOr<KernelBound> BoundBothWays(const std::byte* matrix,
                                          const DTypeInfo& type, int64_t order,
                                          double unit,
                                          const Execution& execution) {
  std::vector<T> entries(order * order);
  const MatrixViewOf<T> a = {entries.data(), order, order, order};
  LoadDoubles(matrix, type,
              absl::MakeSpan(a.Parts().data, entries.size() * type.parts()));
  if (order == 0 || std::isnan(LargestEntry(a))) return KernelBound{};
  Lu<T> lu(order);
  TW_ASSIGN_OR_RETURN(const KernelBound given,
                      BoundElimination(entries, lu, unit, execution));
  for (int64_t i = 0; i < order; ++i) {
    for (int64_t j = 0; j < i; ++j) std::swap(a[i][j], a[j][i]);
  }
  TW_ASSIGN_OR_RETURN(const KernelBound transposed,
                      BoundElimination(entries, lu, unit, execution));
  return KernelBound{std::max(given.relative, transposed.relative),
                     std::max(given.absolute, transposed.absolute),
                     given.hides_rank || transposed.hides_rank};
}

}  // namespace

absl::StatusOr<KernelBound> BoundKernelError(const std::byte* matrix,
                                             const DTypeInfo& type,
                                             int64_t order, double unit,
                                             const Execution& execution) {
  const DefaultFloatEnvironment environment;
  return (type.is_real()
              ? BoundBothWays<double>
              : BoundBothWays<Complex>)(matrix, type, order, unit, execution);
}

}  // namespace tensorwell::det
