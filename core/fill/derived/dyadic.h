// Exact arithmetic for results that a double would round too early.
#ifndef TENSORWELL_CORE_FILL_DERIVED_DYADIC_H_
#define TENSORWELL_CORE_FILL_DERIVED_DYADIC_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "core/tensor/dtype.h"

namespace tensorwell {

// The number magnitude * 2^exponent, or its negative. Every finite element of a
// real dtype is one.
struct Dyadic {
  // Each takes a finite number.
  static Dyadic Of(const std::byte* element, const DTypeInfo& type);
  static Dyadic Of(double value) {
    const auto bits = std::bit_cast<uint64_t>(value);
    const auto field = static_cast<int>(bits << 1 >> 53);
    return {bits >> 63 != 0, bits << 12 >> 12 | uint64_t{field != 0} << 52,
            std::max(field, 1) - 1075};
  }

  // A double that rounds to the float dtype `type` as this number does: the
  // nearest finite one for float64, and for a narrower dtype this number
  // rounded to odd, which makes rounding twice harmless.
  double ToRoundTo(const DTypeInfo& type) const;

  bool negative = false;
  uint64_t magnitude = 0;
  int exponent = 0;
};

// (a - b) * scale. If that takes more than 64 bits, the last of the 64 is set
// to stand for the rest, so that it still rounds correctly. A zero has no sign.
Dyadic ScaledDifference(Dyadic a, Dyadic b, Dyadic scale);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_DERIVED_DYADIC_H_
