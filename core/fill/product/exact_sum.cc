#include "core/fill/product/exact_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tensorwell::product {

double LeadingBits::ToRoundTo(const DTypeInfo& type) const {
  Dyadic top = {negative,
                absl::Uint128High64(magnitude) |
                    uint64_t{absl::Uint128Low64(magnitude) != 0},
                exponent + 64};
  // A Dyadic saturates, so a number near the end of the range is rounded at
  // half its size, and overflows when it is doubled.
  constexpr int kNearTheEnd = 900;
  if (type.bits < 64 || top.exponent < kNearTheEnd) return top.ToRoundTo(type);
  --top.exponent;
  return 2 * top.ToRoundTo(type);
}

absl::int128 LeadingBits::NearestInteger() const {
  if (magnitude == 0 || exponent < -128) return 0;
  absl::int128 size = absl::int128{1} << 65;
  if (exponent < -62) {
    const absl::uint128 halves = magnitude >> (-exponent - 1);
    const bool has_rest = halves << (-exponent - 1) != magnitude;
    const bool goes_up = (halves & 1) != 0 && (has_rest || (halves & 2) != 0);
    size = static_cast<absl::int128>(halves >> 1) + (goes_up ? 1 : 0);
  }
  return negative ? -size : size;
}

void ExactSum::AddProducts(const Dyadic* a, const Dyadic* b, int64_t count) {
  for (int64_t k = 0; k < count; ++k) {
    const auto place =
        static_cast<unsigned>(a[k].exponent + b[k].exponent - kLeastExponent);
    const auto product =
        static_cast<unsigned __int128>(a[k].magnitude) * b[k].magnitude;
    const int64_t sign = 1 - 2 * int64_t{a[k].negative != b[k].negative};
    const int64_t scale = sign * (int64_t{1} << place % kDigitBits);
    __int128* digit = &digits_[place / kDigitBits];
    digit[0] += __int128{static_cast<uint64_t>(product)} * scale;
    digit[64 / kDigitBits] +=
        __int128{static_cast<uint64_t>(product >> 64)} * scale;
  }
  terms_since_carry_ += count;
  if (terms_since_carry_ >= int64_t{1} << 20) {
    PassOnCarries(absl::MakeSpan(digits_));
    terms_since_carry_ = 0;
  }
}

void ExactSum::Add(double finite) {
  const Dyadic number = Dyadic::Of(finite);
  const Dyadic one = {false, 1, 0};
  AddProducts(&number, &one, 1);
}

void ExactSum::PassOnCarries(absl::Span<__int128> digits) {
  __int128 carry = 0;
  for (__int128& digit : digits.first(digits.size() - 1)) {
    carry += digit;
    digit = static_cast<uint32_t>(carry);
    carry >>= kDigitBits;
  }
  digits.back() += carry;
}

LeadingBits ExactSum::Leading() const {
  // Most sums use only a few digits, and those that take their carries.
  const auto is_used = [](__int128 digit) { return digit != 0; };
  const auto* first = std::ranges::find_if(digits_, is_used);
  if (first == digits_.end()) return {};
  const auto* end =
      std::find_if(digits_.rbegin(), digits_.rend(), is_used).base();
  Digits copy;
  const absl::Span<__int128> digits(
      copy.data(),
      std::min(end - first + kDigitsIn128Bits, digits_.end() - first));
  std::copy_n(first, digits.size(), digits.begin());
  PassOnCarries(digits);
  LeadingBits leading = {.negative = digits.back() < 0};
  if (leading.negative) {
    for (__int128& digit : digits) digit = -digit;
    PassOnCarries(digits);
  }
  auto top = static_cast<int>(digits.size()) - 1;
  while (top >= 0 && digits[top] == 0) --top;
  if (top < 0) return {};
  const auto digit = [&](int k) {
    return k < 0 ? 0 : static_cast<uint32_t>(digits[k]);
  };
  for (int k = 0; k < kDigitsIn128Bits; ++k) {
    leading.magnitude = leading.magnitude << kDigitBits | digit(top - k);
  }
  const bool has_rest = std::any_of(
      digits.begin(), digits.begin() + std::max(top + 1 - kDigitsIn128Bits, 0),
      is_used);
  const int shift = std::countl_zero(digit(top));
  leading.magnitude = leading.magnitude << shift | uint64_t{has_rest};
  const int last_kept =
      static_cast<int>(first - digits_.begin()) + top + 1 - kDigitsIn128Bits;
  leading.exponent = kLeastExponent + last_kept * kDigitBits - shift;
  return leading;
}

}  // namespace tensorwell::product
