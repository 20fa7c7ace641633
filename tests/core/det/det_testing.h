// Test matrices, and rational arithmetic that shares nothing with core/det.
#ifndef TENSORWELL_TESTS_CORE_DET_DET_TESTING_H_
#define TENSORWELL_TESTS_CORE_DET_DET_TESTING_H_

#include <gmpxx.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <vector>

#include "core/det/det.h"
#include "tests/support/expect.h"

namespace tensorwell {

template <typename T>
struct Square {
  Square(int order, std::vector<T> entries)
      : order(order), entries(std::move(entries)) {}
  Square(int order, const std::function<T(int, int)>& entry) : order(order) {
    for (int k = 0; k < order * order; ++k) {
      entries.push_back(entry(k / order, k % order));
    }
  }

  T& at(int i, int j) { return entries[i * order + j]; }
  const T& at(int i, int j) const { return entries[i * order + j]; }

  int order;
  std::vector<T> entries;
};

using Reals = Square<double>;
using Integers = Square<int64_t>;

inline const std::byte* BytesOf(const void* elements) {
  return static_cast<const std::byte*>(elements);
}

v1::DetResponse Solve(const void* elements, DType dtype, int64_t order,
                      int64_t count, const DetSettings& options = {});
v1::DetResponse Solve(const Reals& a, const DetSettings& options = {});
v1::DetResponse Solve(const Integers& a, const DetSettings& options = {});

// Entries in [-1, 1).
Reals RandomReals(int order, std::mt19937_64& random);
// Entries of `bits` bits, the sign among them.
Integers RandomIntegers(int order, int bits, std::mt19937_64& random);

// Two families whose condition numbers grow exponentially with the order.
Reals Hilbert(int order);
Reals Vandermonde(int order);

// Well-conditioned, but partial pivoting doubles its last `columns` columns,
// which are random, at every step.
Reals Wilkinson(int order, int columns, std::mt19937_64& random);

// Scales rows and columns by up to 2^spread each. Returns the sum of the
// exponents.
int64_t Grade(Reals& a, int spread, std::mt19937_64& random);

// The warning of this kind in `answer`, or null.
const v1::DetWarning* WarningOf(const v1::DetResponse& answer,
                                v1::DetWarning::Kind kind);

mpq_class TrueDet(const Reals& a);
mpq_class TrueDet(const Integers& a);
mpq_class TimesTwoTo(const mpq_class& value, int64_t exponent);

// The first answer has the sign of `truth`, and its value and logarithm within
// a relative `tolerance` of the value.
testing::AssertionResult IsClose(const v1::DetResponse& answer,
                                 const mpq_class& truth, double tolerance);

// Also, its value is the double nearest to `truth`, ties to even.
testing::AssertionResult IsRounded(const v1::DetResponse& answer,
                                   const mpq_class& truth);

}  // namespace tensorwell

#endif  // TENSORWELL_TESTS_CORE_DET_DET_TESTING_H_
