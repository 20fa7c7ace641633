#include "core/det/exact.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/det/exact_work.h"
#include "core/det/flint_det.h"

namespace tensorwell::det {
namespace {

// Past this, FLINT's matrix products make up for its residues.
constexpr int64_t kMaxWrappedOrder = 64;

// 128 for 0.
int TrailingZeros(absl::uint128 value) {
  const uint64_t low = absl::Uint128Low64(value);
  return low != 0 ? std::countr_zero(low)
                  : 64 + std::countr_zero(absl::Uint128High64(value));
}

int BitWidth(absl::uint128 value) {
  const uint64_t high = absl::Uint128High64(value);
  return high != 0 ? 128 - std::countl_zero(high)
                   : 64 - std::countl_zero(absl::Uint128Low64(value));
}

// Modulo 2^128. Each of Newton's steps doubles the right bits, from 5.
absl::uint128 InverseOfOdd(absl::uint128 odd) {
  const uint64_t low = absl::Uint128Low64(odd);
  uint64_t inverse = (3 * low) ^ 2;
  for (int step = 0; step < 4; ++step) inverse *= 2 - low * inverse;
  return inverse * (2 - odd * inverse);
}

// value / 2^dropped to the nearest integer, ties to even. `value` is below
// 2^127.
absl::uint128 RoundOff(absl::uint128 value, int64_t dropped) {
  if (dropped <= 0) return value;
  if (dropped >= 128) return 0;
  const auto shift = static_cast<int>(dropped);
  const absl::uint128 half = absl::uint128{1} << (shift - 1);
  return (value + half - 1 + (value >> shift & 1)) >> shift;
}

// value / 2^dropped, with its last bit set if that is not whole.
absl::uint128 RoundToOdd(absl::uint128 value, int64_t dropped) {
  if (dropped >= 128) return value != 0 ? 1 : 0;
  const auto shift = static_cast<int>(dropped);
  return value >> shift | (TrailingZeros(value) < shift ? 1 : 0);
}

Answer<double> Rounded(const LeadingBits& integer, int64_t exponent,
                       bool to_odd) {
  const auto round = to_odd ? RoundToOdd : RoundOff;
  exponent += integer.shift;
  const auto without = [&](int64_t dropped) {
    ScaledDouble value{integer.negative ? -1.0 : 1.0, exponent + dropped};
    value.MultiplyBy(static_cast<double>(
        absl::Uint128Low64(round(integer.leading, dropped))));
    return value;
  };
  const int64_t excess = std::max(0, BitWidth(integer.leading) - 53);
  Answer<double> answer = AnswerFor(without(excess));
  // A subnormal keeps fewer bits, and must not be rounded twice.
  if (const int64_t tiny = -1074 - exponent; tiny > excess) {
    answer.det = std::copysign(AnswerFor(without(tiny)).det, answer.sign);
  }
  return answer;
}

}  // namespace

absl::StatusOr<Answer<double>> ExactSolver::Det(std::string* decimal) {
  if (!is_finite_) return AnswerFor(ScaledDouble::Nan());
  const ExactSize& size = matrix_.size();
  if (size.det_bits == 0) {
    if (decimal != nullptr) *decimal = "0";
    return AnswerFor(ScaledDouble::Zero());
  }
  TW_RETURN_IF_ERROR(CheckExactWork(size.order, ExactWork(size), max_work_));
  if (size.det_bits > 127 || size.order > kMaxWrappedOrder) {
    // FLINT makes its integers 4,000 at a time, each with its own block.
    constexpr int64_t kFirstBlocks = 8192;
    headroom_.Claim(ExactBytes(size, execution_.team.size),
                    kFirstBlocks + 4 * size.order * size.order);
    TW_ASSIGN_OR_RETURN(const LeadingBits det,
                        FlintDet(matrix_, max_work_, execution_, decimal));
    return Rounded(det, matrix_.exponent(), round_to_odd_);
  }
  const absl::int128 det = WrappedDet();
  if (decimal != nullptr) *decimal = FormatInteger(det);
  return Rounded({static_cast<absl::uint128>(det < 0 ? -det : det), 0, det < 0},
                 matrix_.exponent(), round_to_odd_);
}

// The determinant modulo 2^128, which is the determinant if that is known to
// fit. In this ring the entry with the fewest trailing zeros divides the others
// of its column, so elimination is exact however the entries wrap on the way.
absl::int128 ExactSolver::WrappedDet() {
  const int64_t n = matrix_.order();
  wrapped_.resize(n * n);
  const auto row = [&](int64_t i) { return &wrapped_[i * n]; };
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      const auto [magnitude, shift, negative] = matrix_.at(i, j);
      const absl::uint128 value =
          shift < 128 ? absl::uint128{magnitude} << shift : 0;
      row(i)[j] = negative ? -value : value;
    }
  }

  absl::uint128 det = 1;
  for (int64_t k = 0; k < n; ++k) {
    int64_t best = k;
    int zeros = TrailingZeros(row(k)[k]);
    for (int64_t i = k + 1; i < n && zeros > 0; ++i) {
      if (TrailingZeros(row(i)[k]) >= zeros) continue;
      best = i;
      zeros = TrailingZeros(row(i)[k]);
    }
    if (best != k) {
      std::swap_ranges(row(k) + k, row(k) + n, row(best) + k);
      det = -det;
    }
    det *= row(k)[k];
    if (det == 0 || k + 1 == n) break;
    const absl::uint128 inverse = InverseOfOdd(row(k)[k] >> zeros);
    for (int64_t i = k + 1; i < n; ++i) {
      const absl::uint128 multiplier = (row(i)[k] >> zeros) * inverse;
      for (int64_t j = k + 1; j < n; ++j) row(i)[j] -= multiplier * row(k)[j];
    }
  }
  return static_cast<absl::int128>(det);
}

}  // namespace tensorwell::det
