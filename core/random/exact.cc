#include "core/random/exact.h"

namespace tensorwell {

absl::uint128 ScaleExactly(absl::uint128 n, const Fraction& u) {
  // Long multiplication of n by the first words of u: so many that all later
  // words together add less than 1 to the product.
  int planes = 1;
  while (n > absl::uint128{1} << (32 * planes)) ++planes;
  absl::uint128 floor = 0;
  absl::uint128 fraction = 0;
  for (int digit = 0; digit < planes; ++digit) {
    const absl::uint128 sum = n * u.Word(planes - 1 - digit) + floor;
    fraction |= (sum & UINT32_MAX) << (32 * digit);
    floor = sum >> 32;
  }
  // The later words can still carry into the integer part. `gap` is how far the
  // product is below the next integer, in units of the last bit read. All later
  // words add less than n such units, so a gap of n or more settles the result.
  absl::uint128 gap = (absl::uint128{1} << (32 * planes)) - fraction;
  for (uint32_t plane = planes; gap < n && plane < kMaxPlanes; ++plane) {
    const absl::uint128 added = n * u.Word(plane);
    if (added >= gap << 32) return floor + 1;
    gap = (gap << 32) - added;
  }
  return floor;
}

bool IsBelow(const Fraction& u, double p) {
  if (p >= 1) return true;
  // Compares u and p 32 bits at a time, from the top. No step rounds.
  for (uint32_t plane = 0; p > 0; ++plane) {
    p *= 0x1p32;
    const auto digit = static_cast<uint32_t>(p);
    if (const uint32_t word = u.Word(plane); word != digit) return word < digit;
    p -= digit;
  }
  return false;
}

}  // namespace tensorwell
