// The sums of a tile from float64 matrix products, each with a proven bound on
// its error. The bounds hold for any order of additions, fused or not, so what
// is decided from them is the same on every CPU.
#ifndef TENSORWELL_CORE_FILL_PRODUCT_ESTIMATOR_H_
#define TENSORWELL_CORE_FILL_PRODUCT_ESTIMATOR_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/fill/product/factors.h"
#include "core/fill/product/panel.h"
#include "core/fill/product/tiles.h"

namespace tensorwell::product {

// A sum is within `error` of high + low, and `high` is that rounded. If a line
// is not finite, `high` is the infinity or the NaN that results, and the others
// are 0. Only then is it not finite.
struct Estimate {
  double high;
  double low;
  double error;
};

// The rows or the columns of a tile.
struct LineFacts : LineMeasures {
  // At least the Euclidean norm; infinite for a line that is too large to have
  // an error bound, or is not finite.
  std::vector<double> norm;
  // The relative error of its elements as doubles.
  std::vector<double> rounding;
};

// For one thread, and one tile after another.
class Estimator {
 public:
  // The most memory that it holds.
  static int64_t BytesFor(TileSize size, int64_t depth);

  explicit Estimator(const Factors& factors) : factors_(factors) {}

  // Takes one matrix product, and one more `with_magnitudes`. Errors are about
  // 2^-44 times the product of the two lines' norms, or 0 where that is proven.
  void Start(const Tile& tile, bool with_magnitudes);

  // Takes six more, after which errors are about 2^-83 times that product.
  // Estimates that were not finite mean nothing afterwards.
  void Refine();

  // Writes the estimate for each column.
  void Row(int64_t row, Estimate* out) const;

  const LineFacts& rows() const { return rows_; }
  const LineFacts& columns() const { return columns_; }

  // The sum of the terms' magnitudes, with the error of a float64 sum.
  double Magnitude(int64_t row, int64_t column) const {
    return 0 - magnitudes_.view()[row][column];
  }

 private:
  void ReadPanels(Run part);
  void ClearSums();
  void AddPending();
  void MultiplySigns();

  const Factors& factors_;
  Tile tile_ = {};
  LineFacts rows_;
  LineFacts columns_;
  bool refined_ = false;
  bool has_signs_ = false;  // `pending_` holds the result of MultiplySigns.
  double relative_error_ = 0;

  std::vector<std::byte> raw_;
  // What was read; then the two slices that Refine peels off it.
  PaddedMatrix<double> a_[3];
  PaddedMatrix<double> b_[3];
  PaddedMatrix<double> high_;
  PaddedMatrix<double> low_;
  // These two are negated, since Eigen's product is built to subtract.
  PaddedMatrix<double> pending_;
  PaddedMatrix<double> magnitudes_;
};

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_ESTIMATOR_H_
