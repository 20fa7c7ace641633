// What the likely error of a product's element depends on, beyond its value and
// the sum of its terms' magnitudes.
#ifndef TENSORWELL_CORE_CHECK_TERM_SURVEY_H_
#define TENSORWELL_CORE_CHECK_TERM_SURVEY_H_

#include <cstdint>
#include <vector>

#include "core/check/repetition.h"
#include "core/check/sum_model.h"
#include "core/fill/product/estimator.h"

namespace tensorwell::check {

inline constexpr int kTf32MantissaBits = 10;  // As many as float16 has.
inline constexpr int kBfloat16MantissaBits = 7;

// The terms of one sum, in units of the sum of their magnitudes.
struct TermProfile {
  // The mildest profile that `depth` terms with this sum can have.
  static TermProfile Mildest(int64_t depth, double sum);

  SumProfile sum;
  // The share of the elements of a line that repeat, and so are cut alike.
  double repeated_factors = 0;
  // How far the sum moves if the inputs are cut to so many bits, because the
  // errors of one line lean one way and the elements of the other do too. Few
  // distinct weights times positive activations are like that.
  double drift_in_tf32 = 0;
  double drift_in_bfloat16 = 0;
};

// Finds the profiles of the sums of a tile. That takes three more matrix
// products, so it is done for a patch of the tile when first asked about it.
class TermSurvey {
 public:
  // The most memory that it holds.
  static int64_t BytesFor(product::TileSize tile, int64_t depth);

  // `estimator` has the tile's magnitudes.
  TermSurvey(const product::Factors& factors, const product::Tile& tile,
             const product::Estimator& estimator, const DTypeInfo& accumulator);

  // For a sum of finite terms, of which one at least is not 0.
  TermProfile Of(int64_t row, int64_t column);

  // The elements of a line, added up in several ways. Those that depend on
  // their size are in units of `scale`.
  struct LineTotals {
    void Add(double element);

    double scale = 1;
    double sum = 0;
    double signs = 0;
    double nonzero = 0;
    // The errors of rounding and of truncating, to TF32 and to bfloat16.
    double cut_errors[2][2] = {};
  };

 private:
  struct Patch {
    std::vector<LineTotals> rows;
    std::vector<LineTotals> columns;
    // For each sum, in the units of TermProfile.
    std::vector<float> peaks;
    std::vector<float> squares;
  };

  Patch Survey(int64_t top, int64_t left) const;

  const product::Factors& factors_;
  const product::Tile& tile_;
  const product::Estimator& estimator_;
  Repetition repetition_;
  std::vector<Patch> patches_;  // Row-major. Empty ones are not yet surveyed.
};

}  // namespace tensorwell::check

#endif  // TENSORWELL_CORE_CHECK_TERM_SURVEY_H_
