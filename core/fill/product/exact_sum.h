#ifndef TENSORWELL_CORE_FILL_PRODUCT_EXACT_SUM_H_
#define TENSORWELL_CORE_FILL_PRODUCT_EXACT_SUM_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "core/fill/derived/dyadic.h"
#include "core/tensor/dtype.h"

namespace tensorwell::product {

// The number magnitude * 2^exponent, or its negative. Unless it is 0, the top
// bit of `magnitude` is set. At least 97 bits are true, and the last is set if
// any follow those, so the number rounds as the one that it was cut from.
struct LeadingBits {
  // As Dyadic::ToRoundTo, except that an overflow of float64 gives an infinity.
  double ToRoundTo(const DTypeInfo& type) const;

  // Ties go to even. Past 2^64 in size, it is just some integer past that.
  absl::int128 NearestInteger() const;

  bool negative = false;
  absl::uint128 magnitude = 0;
  int exponent = 0;
};

// A sum of products of elements with no rounding at all: a fixed-point number
// that is wide enough for any of them.
class ExactSum {
 public:
  // Adds a[k] * b[k] for each k below `count`, which is at most 2^20. The
  // numbers come from Dyadic::Of.
  void AddProducts(const Dyadic* a, const Dyadic* b, int64_t count);
  void Add(double finite);

  LeadingBits Leading() const;

 private:
  static constexpr int kDigitBits = 32;
  static constexpr int kDigitsIn128Bits = 128 / kDigitBits;
  // Of the product of the two least subnormals, rounded down to a digit.
  static constexpr int kLeastExponent = -2176;
  // Room for 2^63 products of the two largest doubles, and for a sign.
  static constexpr size_t kDigits =
      (2048 + 64 - kLeastExponent) / kDigitBits + 2;

  // A digit has room for 2^30 terms before its carry must be passed on.
  using Digits = std::array<__int128, kDigits>;

  // Leaves each digit but the last from 0 to 2^kDigitBits - 1.
  static void PassOnCarries(absl::Span<__int128> digits);

  Digits digits_ = {};
  int64_t terms_since_carry_ = 0;
};

}  // namespace tensorwell::product

#endif  // TENSORWELL_CORE_FILL_PRODUCT_EXACT_SUM_H_
