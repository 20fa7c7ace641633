#include "core/det/integer_matrix.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "core/det/scaled.h"
#include "core/tensor/element.h"

namespace tensorwell::det {

bool IntegerMatrix::Load(const std::byte* elements) {
  exponent_ = 0;
  if (type_.is_float()) {
    if (!LoadFloats(elements)) return false;
    for (int64_t i = 0; i < order(); ++i) TakeOutPowerOfTwo(i * order(), 1);
    for (int64_t j = 0; j < order(); ++j) TakeOutPowerOfTwo(j, order());
  } else {
    LoadIntegers(elements);
  }
  Measure();
  return true;
}

void IntegerMatrix::LoadIntegers(const std::byte* elements) {
  for (Entry& entry : entries_) {
    const absl::int128 value = LoadInteger(elements, type_);
    entry = {absl::Int128Low64(value < 0 ? -value : value), 0, value < 0};
    elements += type_.size;
  }
}

bool IntegerMatrix::LoadFloats(const std::byte* elements) {
  for (Entry& entry : entries_) {
    const double value = DecodeFloat(LoadBits(elements, type_), type_);
    elements += type_.size;
    if (!std::isfinite(value)) return false;
    entry = {};
    if (value == 0) continue;
    const int shift = ExponentOf(value) - 52;
    const auto magnitude =
        static_cast<uint64_t>(TimesPowerOfTwo(std::abs(value), -shift));
    const int zeros = std::countr_zero(magnitude);
    entry = {magnitude >> zeros, shift + zeros, value < 0};
  }
  return true;
}

// Makes the least shift 0 in a row or a column.
void IntegerMatrix::TakeOutPowerOfTwo(int64_t first, int64_t step) {
  constexpr int32_t kNoEntry = std::numeric_limits<int32_t>::max();
  int32_t least = kNoEntry;
  for (int64_t k = 0; k < order(); ++k) {
    const Entry& entry = entries_[first + k * step];
    if (entry.magnitude != 0) least = std::min(least, entry.shift);
  }
  if (least == kNoEntry) return;
  for (int64_t k = 0; k < order(); ++k) {
    Entry& entry = entries_[first + k * step];
    if (entry.magnitude != 0) entry.shift -= least;
  }
  exponent_ += least;
}

// Hadamard's bound: the product of the rows' lengths.
void IntegerMatrix::Measure() {
  size_.entry_bits = 0;
  ScaledDouble square;
  for (int64_t i = 0; i < order(); ++i) {
    const auto row = absl::MakeConstSpan(&at(i, 0), order());
    int64_t bits = 0;
    for (const Entry& entry : row) {
      bits = std::max<int64_t>(
          bits,
          static_cast<int>(std::bit_width(entry.magnitude)) + entry.shift);
    }
    double sum = 0;
    for (const Entry& entry : row) {
      const double scaled = TimesPowerOfTwo(
          static_cast<double>(entry.magnitude), entry.shift - bits);
      sum += scaled * scaled;
    }
    square.MultiplyBy(sum);
    square.exponent += 2 * bits;
    size_.entry_bits = std::max(size_.entry_bits, bits);
  }
  // The square is below 2^(exponent + 1). One more doubling covers the rounding
  // of the order^2 operations above, and one more rounds the half up.
  size_.det_bits = square.mantissa == 0 ? 0 : (square.exponent + 3) / 2;
}

}  // namespace tensorwell::det
