#include "core/random/exact.h"

namespace tensorwell {

absl::uint128 ScaleExactly(absl::uint128 n, const Fraction& u) {
  const absl::uint128 product = n * u.Word(0);
  const absl::uint128 floor = product >> 32;
  // How far the product is below the next integer, in units of the last plane
  // read. The planes after it add less than n of those.
  absl::uint128 gap = ((floor + 1) << 32) - product;
  for (uint32_t plane = 1; gap < n && plane < kMaxPlanes; ++plane) {
    const absl::uint128 added = n * u.Word(plane);
    if (added >= gap << 32) return floor + 1;
    gap = (gap << 32) - added;
  }
  return floor;
}

bool IsBelow(const Fraction& u, double p) {
  if (p >= 1) return true;
  // Each step takes p's next 32 bits, without rounding.
  for (uint32_t plane = 0; p > 0; ++plane) {
    p *= 0x1p32;
    const auto digit = static_cast<uint32_t>(p);
    if (const uint32_t word = u.Word(plane); word != digit) return word < digit;
    p -= digit;
  }
  return false;
}

}  // namespace tensorwell
