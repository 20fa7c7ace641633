#include "tests/core/det/det_testing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace tensorwell {
namespace {

// Bareiss's fraction-free elimination.
mpz_class IntegerDet(Square<mpz_class> a) {
  mpz_class previous = 1;
  int sign = 1;
  for (int k = 0; k < a.order; ++k) {
    int pivot = k;
    while (pivot < a.order && a.at(pivot, k) == 0) ++pivot;
    if (pivot == a.order) return 0;
    if (pivot != k) sign = -sign;
    for (int j = k; j < a.order; ++j) std::swap(a.at(k, j), a.at(pivot, j));
    for (int i = k + 1; i < a.order; ++i) {
      for (int j = k + 1; j < a.order; ++j) {
        a.at(i, j) =
            (a.at(i, j) * a.at(k, k) - a.at(i, k) * a.at(k, j)) / previous;
      }
    }
    previous = a.at(k, k);
  }
  return sign * previous;
}

double LogOfMagnitude(const mpq_class& value) {
  const auto exponent =
      static_cast<int64_t>(mpz_sizeinbase(value.get_num_mpz_t(), 2) -
                           mpz_sizeinbase(value.get_den_mpz_t(), 2));
  return std::log(std::abs(TimesTwoTo(value, -exponent).get_d())) +
         static_cast<double>(exponent) * std::numbers::ln2;
}

// Infinity stands for 2^1024, as it does in rounding.
mpq_class ValueOf(double magnitude) {
  return std::isinf(magnitude) ? TimesTwoTo(1, 1024) : mpq_class(magnitude);
}

double Nearest(const mpq_class& value) {
  const mpq_class magnitude = abs(value);
  const double infinity = std::numeric_limits<double>::infinity();
  if (magnitude >= ValueOf(infinity)) return sgn(value) * infinity;
  const double below = magnitude.get_d();  // GMP truncates.
  const double above = std::nextafter(below, infinity);
  const int side = cmp(2 * magnitude, ValueOf(below) + ValueOf(above));
  const bool odd = std::bit_cast<uint64_t>(below) % 2 == 1;
  return sgn(value) * (side > 0 || (side == 0 && odd) ? above : below);
}

testing::AssertionResult Mismatch(const v1::DetResponse& answer,
                                  const mpq_class& truth) {
  return testing::AssertionFailure()
         << answer.ShortDebugString() << " is not "
         << testing::PrintToString(Nearest(truth)) << " of logarithm "
         << testing::PrintToString(LogOfMagnitude(truth));
}

}  // namespace

v1::DetResponse Solve(const void* elements, DType dtype, int64_t order,
                      int64_t count, const DetSettings& options) {
  v1::DetResponse out;
  Must(Must(DetBatch::Create({count, order, order}, InfoOf(dtype), options))
           .Compute(BytesOf(elements), count, out));
  return out;
}

v1::DetResponse Solve(const Reals& a, const DetSettings& options) {
  return Solve(a.entries.data(), v1::FLOAT64, a.order, 1, options);
}

v1::DetResponse Solve(const Integers& a, const DetSettings& options) {
  return Solve(a.entries.data(), v1::INT64, a.order, 1, options);
}

Reals RandomReals(int order, std::mt19937_64& random) {
  return {order, [&](int, int) {
            return static_cast<double>(random() >> 11) * 0x1p-52 - 1;
          }};
}

Integers RandomIntegers(int order, int bits, std::mt19937_64& random) {
  return {order, [&](int, int) {
            return static_cast<int64_t>(random()) >> (64 - bits);
          }};
}

Reals Hilbert(int order) {
  return {order, [](int i, int j) { return 1.0 / (i + j + 1); }};
}

Reals Vandermonde(int order) {
  return {order, [order](int i, int j) {
            const double angle = (i + 0.25) / order;
            return std::pow(std::cos(std::numbers::pi * angle), j);
          }};
}

Reals Wilkinson(int order, int columns, std::mt19937_64& random) {
  return {order, [&](int i, int j) {
            if (j < order - columns) return i == j ? 1.0 : j < i ? -1.0 : 0.0;
            return 0.5 + static_cast<double>(random() >> 12) * 0x1p-53;
          }};
}

int64_t Grade(Reals& a, int spread, std::mt19937_64& random) {
  int64_t exponent = 0;
  for (int k = 0; k < a.order; ++k) {
    const int row = static_cast<int>(random() % (2 * spread)) - spread;
    const int column = static_cast<int>(random() % (2 * spread)) - spread;
    for (int m = 0; m < a.order; ++m) {
      a.at(k, m) = std::ldexp(a.at(k, m), row);
      a.at(m, k) = std::ldexp(a.at(m, k), column);
    }
    exponent += row + column;
  }
  return exponent;
}

const v1::DetWarning* WarningOf(const v1::DetResponse& answer,
                                v1::DetWarning::Kind kind) {
  for (const v1::DetWarning& warning : answer.warnings()) {
    if (warning.kind() == kind) return &warning;
  }
  return nullptr;
}

mpq_class TrueDet(const Reals& a) {
  std::vector<mpz_class> scales(a.order, 1);
  mpz_class denominator = 1;
  for (int i = 0; i < a.order; ++i) {
    for (int j = 0; j < a.order; ++j) {
      scales[i] = lcm(scales[i], mpq_class(a.at(i, j)).get_den());
    }
    denominator *= scales[i];
  }
  const auto scaled = [&](int i, int j) {
    return mpz_class(mpq_class(a.at(i, j)) * scales[i]);
  };
  return mpq_class(IntegerDet({a.order, scaled})) / denominator;
}

mpq_class TrueDet(const Integers& a) {
  return IntegerDet(
      {a.order, [&](int i, int j) { return mpz_class(a.at(i, j)); }});
}

mpq_class TimesTwoTo(const mpq_class& value, int64_t exponent) {
  if (exponent < 0) return value >> -exponent;
  return value << exponent;
}

testing::AssertionResult IsClose(const v1::DetResponse& answer,
                                 const mpq_class& truth, double tolerance) {
  const auto near = [](double got, double expected, double slack) {
    return got == expected ||
           (std::isfinite(expected) && std::abs(got - expected) <= slack);
  };
  const double det = Nearest(truth);
  const double log = LogOfMagnitude(truth);
  const double det_slack =
      truth == 0 ? 0 : tolerance * std::abs(det) + 0x1p-1074;
  if (answer.sign(0) == sgn(truth) && near(answer.det(0), det, det_slack) &&
      near(answer.log_abs_det(0), log,
           tolerance + 1e-15 * (1 + std::abs(log)))) {
    return testing::AssertionSuccess();
  }
  return Mismatch(answer, truth);
}

testing::AssertionResult IsRounded(const v1::DetResponse& answer,
                                   const mpq_class& truth) {
  if (std::bit_cast<uint64_t>(answer.det(0)) !=
      std::bit_cast<uint64_t>(Nearest(truth))) {
    return Mismatch(answer, truth);
  }
  return IsClose(answer, truth, 0);
}

}  // namespace tensorwell
