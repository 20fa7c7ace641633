#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/det/blocks.h"
#include "core/det/condition.h"

namespace tensorwell::det {
namespace {

// Where each row or column was before these exchanges.
std::vector<int64_t> Origins(const std::vector<int64_t>& pivots) {
  std::vector<int64_t> origins(pivots.size());
  std::iota(origins.begin(), origins.end(), 0);
  for (size_t k = 0; k < pivots.size(); ++k) {
    std::swap(origins[k], origins[pivots[k]]);
  }
  return origins;
}

// Rescales the factors so that every pivot is near 1, which keeps their squares
// and the inverse within range. False if a pivot is 0 or U is not finite.
template <typename T>
bool NormalisePivots(const MatrixViewOf<T>& factors, Scaling& scaling) {
  const int64_t n = factors.rows;
  std::vector<double> largest(n, 0);
  for (int64_t i = 0; i < n; ++i) {
    if (factors[i][i] == 0.0) return false;
    for (int64_t j = i; j < n; ++j) {
      if (!IsFinite(factors[i][j])) return false;
      largest[j] = std::max(largest[j], Size(factors[i][j]));
    }
  }
  Scaling more(n);
  for (int64_t k = 0; k < n; ++k) {
    more.columns[k] = -ExponentOf(largest[k]);
    more.rows[k] = -ExponentOf(factors[k][k]) - more.columns[k];
    scaling.rows[k] += more.rows[k];
    scaling.columns[k] += more.columns[k];
  }
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      const int64_t shift = j < i ? -more.rows[j] : more.columns[j];
      factors[i][j] = TimesPowerOfTwo(factors[i][j], more.rows[i] + shift);
    }
  }
  return true;
}

}  // namespace

// Adds up both measures, for a strip of rows of the matrix at a time.
template <typename T>
class SensitivitySums {
 public:
  SensitivitySums(const std::byte* elements, const DTypeInfo& type,
                  const Lu<T>& lu, const Scaling& scaling)
      : elements_(elements),
        type_(type),
        factors_(lu.matrix.view()),
        n_(lu.order()),
        scaling_(scaling),
        row_origins_(Origins(lu.pivot_rows)),
        column_origins_(Origins(lu.pivot_columns)) {}

  // The second sum is left without its root.
  Sensitivity OfRows(int64_t first, int64_t count) const {
    const PaddedMatrix<T> inverse = InverseColumns(first, count);
    const PaddedMatrix<double> squares = SquaredProducts(first, count);
    const PaddedMatrix<T> given(1, n_);
    Sensitivity sums = {0, 0};
    for (int64_t i = 0; i < count; ++i) {
      LoadRows(elements_ + row_origins_[first + i] * n_ * type_.size, type_,
               given.view());
      for (int64_t j = 0; j < n_; ++j) {
        // A zero counts for nothing, even where the inverse overflows.
        const T weight = inverse.view()[j][i];
        if (const T entry = given.view()[0][column_origins_[j]]; entry != 0.0) {
          const int64_t shift = scaling_.rows[first + i] + scaling_.columns[j];
          sums.condition +=
              Modulus(Times(TimesPowerOfTwo(entry, shift), weight));
        }
        if (const double square = squares.view()[i][j]; square != 0) {
          sums.elimination += square * Modulus(weight) * Modulus(weight);
        }
      }
    }
    return sums;
  }

 private:
  PaddedMatrix<T> InverseColumns(int64_t first, int64_t count) const {
    PaddedMatrix<T> columns;
    columns.ResizeToZeros(n_, count);
    for (int64_t j = 0; j < count; ++j) columns.view()[first + j][j] = 1;
    SolveLower(factors_.Corner(first),
               columns.view().Block(first, 0, n_ - first, count));
    SolveUpper(factors_, columns.view());
    return columns;
  }

  // For these rows i and all j, the sum over k of |L(i, k) * U(k, j)|^2.
  PaddedMatrix<double> SquaredProducts(int64_t first, int64_t count) const {
    const int64_t depth = first + count;
    PaddedMatrix<double> negated;
    negated.ResizeToZeros(count, depth);
    for (int64_t i = 0; i < count; ++i) {
      double* row = negated.view()[i];
      for (int64_t k = 0; k < first + i; ++k) {
        row[k] = -std::norm(factors_[first + i][k]);
      }
      row[first + i] = -1;
    }
    PaddedMatrix<double> sums, upper;
    sums.ResizeToZeros(count, n_);
    // The squares of U are made a strip at a time, which spares a whole matrix.
    for (int64_t top = 0; top < depth; top += kInverseStripWidth) {
      const int64_t height = std::min(kInverseStripWidth, depth - top);
      const MatrixView& squares = upper.Resize(height, n_ - top);
      const MatrixViewOf<T> corner = factors_.Corner(top);
      for (int64_t k = 0; k < height; ++k) {
        for (int64_t j = 0; j < squares.columns; ++j) {
          squares[k][j] = j < k ? 0 : std::norm(corner[k][j]);
        }
      }
      SubtractProduct(negated.view().Block(0, top, count, height), squares,
                      sums.view().Block(0, top, count, n_ - top));
    }
    return sums;
  }

  const std::byte* elements_;
  const DTypeInfo& type_;
  MatrixViewOf<T> factors_;
  int64_t n_;
  const Scaling& scaling_;
  std::vector<int64_t> row_origins_;
  std::vector<int64_t> column_origins_;
};

template <typename T>
absl::StatusOr<Sensitivity> MeasureSensitivity(const std::byte* elements,
                                               const DTypeInfo& type,
                                               const Lu<T>& lu, Scaling scaling,
                                               const Execution& execution) {
  if (!NormalisePivots(lu.matrix.view(), scaling)) {
    return Sensitivity{kInfinite, kInfinite};
  }
  const SensitivitySums<T> sums(elements, type, lu, scaling);
  std::vector<Sensitivity> parts(lu.order() / kInverseStripWidth + 1, {0, 0});
  execution.RunInParts(
      0, lu.order(), kInverseStripWidth, [&](int64_t first, int64_t count) {
        if (execution.cancelled()) return;
        parts[first / kInverseStripWidth] = sums.OfRows(first, count);
      });
  TW_RETURN_IF_ERROR(execution.CheckCancelled());
  Sensitivity total = {0, 0};
  for (const Sensitivity& part : parts) {
    total.condition += part.condition;
    total.elimination += part.elimination;
  }
  const auto or_infinite = [](double sum) {
    return std::isnan(sum) ? kInfinite : sum;
  };
  return Sensitivity{or_infinite(total.condition),
                     or_infinite(std::sqrt(total.elimination))};
}

template absl::StatusOr<Sensitivity> MeasureSensitivity(const std::byte*,
                                                        const DTypeInfo&,
                                                        const Lu<double>&,
                                                        Scaling,
                                                        const Execution&);
template absl::StatusOr<Sensitivity> MeasureSensitivity(const std::byte*,
                                                        const DTypeInfo&,
                                                        const Lu<Complex>&,
                                                        Scaling,
                                                        const Execution&);

}  // namespace tensorwell::det
