#include <algorithm>
#include <cmath>
#include <limits>

#include "core/det/det.h"
#include "core/tensor/det_warnings.h"

namespace tensorwell {

void DetBatch::AddWarnings(v1::DetResponse& response) const {
  // An answer's relative error is about kEpsilon / rcond.
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  constexpr double kRcondOfSixDigits = 1e6 * kEpsilon;
  for (int i = 0; i < response.det_size(); ++i) {
    const auto warn = [&](v1::DetWarning::Kind kind, double digits = 0) {
      v1::DetWarning warning;
      warning.set_kind(kind);
      warning.set_first(response.offset() + i);
      warning.set_count(1);
      warning.set_digits(static_cast<int>(digits));
      MergeWarning(warning, *response.mutable_warnings());
    };
    if (std::isnan(response.det(i))) {
      warn(v1::DetWarning::NOT_FINITE);
      continue;
    }
    if (!std::isnormal(response.det(i)) && response.sign(i) != 0) {
      warn(v1::DetWarning::OUT_OF_RANGE);
    }
    if (rcond_ && !exact_ && response.rcond(i) < kRcondOfSixDigits) {
      warn(v1::DetWarning::ILL_CONDITIONED,
           std::log10(std::max(response.rcond(i) / kEpsilon, 1.0)));
    }
  }
}

}  // namespace tensorwell
