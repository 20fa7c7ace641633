#include "core/random/quantile_grid.h"

#include <array>

#include "core/base/float_environment.h"
#include "core/random/math.h"

namespace tensorwell {
namespace {

// The coefficients of z(tail - x) as a series in x. Its k-th derivative at 0 is
// P_k(z) / density(z)^k, with the polynomials P_1 = 1 and
// P_(k+1) = P_k' + k z P_k.
std::array<double, 8> TaylorSeriesAt(double tail) {
  const double z = 0 - portable::NormalQuantile(tail);
  const double s = z * z;
  const double slope =
      0x1.40d931ff62706p1 * portable::Exp(s / 2);  // sqrt(2 pi)
  std::array<double, 8> terms = {z,
                                 1,
                                 z,
                                 2 * s + 1,
                                 (6 * s + 7) * z,
                                 (24 * s + 46) * s + 7,
                                 ((120 * s + 326) * s + 127) * z,
                                 ((720 * s + 2556) * s + 1740) * s + 127};
  double scale = 1;
  for (int k = 1; k < 8; ++k) {
    scale = scale * slope / k;
    terms[k] *= scale;
  }
  return terms;
}

}  // namespace

template <typename T>
const QuantileGrid<T>& QuantileGrid<T>::Get() {
  static const QuantileGrid grid = [] {
    const DefaultFloatEnvironment environment;
    constexpr int kPerOctave = 1 << kBitsPerOctave;
    QuantileGrid made;
    for (int j = 0; j < kPoints; ++j) {
      const int units = (kPerOctave + j % kPerOctave) << (j / kPerOctave);
      const auto series = TaylorSeriesAt(double{kLowest} / kPerOctave * units);
      for (int k = 0; k < kTerms; ++k)
        made.terms[j][k] = static_cast<T>(series[k]);
    }
    return made;
  }();
  return grid;
}

template struct QuantileGrid<float>;
template struct QuantileGrid<double>;

}  // namespace tensorwell
