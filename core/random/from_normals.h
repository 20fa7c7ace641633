// Quantiles that are functions of the standard normal quantile z.
#ifndef TENSORWELL_CORE_RANDOM_FROM_NORMALS_H_
#define TENSORWELL_CORE_RANDOM_FROM_NORMALS_H_

#include <array>

#include "absl/types/span.h"

namespace tensorwell {

// exp(mean + std * z), or the largest finite value if that overflows.
void LogNormals(absl::Span<const float> z, double mean, double std, float* out);
void LogNormals(absl::Span<const double> z, double mean, double std,
                double* out);

// The coefficients of a polynomial, lowest degree first.
using QuantileSeries = std::array<double, 9>;

// Replaces each z by series(z), rounded down. That must be below 2^51 in size.
void FloorsOfSeries(const QuantileSeries& series, absl::Span<double> z);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_FROM_NORMALS_H_
