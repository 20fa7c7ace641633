#include "core/fill/derived/conversion.h"

#include <bit>
#include <cmath>
#include <cstdint>

#include "core/fill/store.h"
#include "core/random/block.h"
#include "core/tensor/element.h"

namespace tensorwell {
namespace {

constexpr int kStoredBitsOfDouble = 52;

// Adding 1 to an exponent field of all ones, and to no other, carries into the
// sign bit. Unlike a comparison, that lets the compiler use vectors.
bool AreAllFinite(absl::Span<const double> values) {
  constexpr uint64_t kExponentOne = uint64_t{1} << kStoredBitsOfDouble;
  uint64_t carries = 0;
  for (const double value : values) {
    carries |= (std::bit_cast<uint64_t>(value) << 1 >> 1) + kExponentOne;
  }
  return carries >> 63 == 0;
}

// Cuts each value to two bits more than `type` has, and sets the last if any
// were lost. Float32 then holds it, so a Rounder, which goes by way of float32,
// rounds only once and sees no tie where there was none.
void CutToOdd(absl::Span<double> values, const DTypeInfo& type) {
  const uint64_t lost =
      (uint64_t{1} << (kStoredBitsOfDouble - type.mantissa_bits - 2)) - 1;
  for (double& value : values) {
    const auto bits = std::bit_cast<uint64_t>(value);
    value = std::bit_cast<double>((bits | ((bits & lost) + lost)) & ~lost);
  }
}

// StoreConverted for values that are not NaN. Infinities become the extremes.
void StoreSaturated(absl::Span<double> values, const DTypeInfo& type,
                    std::byte* out) {
  if (type.is_float() && type.bits < 32) CutToOdd(values, type);
  Rounder(type).Store(absl::Span<const double>(values), out);
}

}  // namespace

DoubleLoader::DoubleLoader(const DTypeInfo& type) : type_(type) {
  if (type.size > 1) return;
  std::byte codes[256];
  for (int code = 0; code < 256; ++code) StoreBits(code, type, &codes[code]);
  by_code_.resize(256);
  LoadDoubles(codes, type, absl::MakeSpan(by_code_));
}

void DoubleLoader::Load(const std::byte* elements,
                        absl::Span<double> out) const {
  if (by_code_.empty()) return LoadDoubles(elements, type_, out);
  const double* table = by_code_.data();
#pragma GCC unroll 8
  for (size_t k = 0; k < out.size(); ++k) {
    out[k] = table[static_cast<uint8_t>(elements[k])];
  }
}

void StoreConverted(absl::Span<double> values, const DTypeInfo& type,
                    std::byte* out) {
  if (AreAllFinite(values)) return StoreSaturated(values, type, out);
  BlockArray<double> numbers;
  for (size_t k = 0; k < values.size(); ++k) {
    numbers[k] = std::isnan(values[k]) ? 0 : values[k];
  }
  StoreSaturated(numbers.first(values.size()), type, out);
  if (!type.is_float()) return;
  for (size_t k = 0; k < values.size(); ++k) {
    if (std::isfinite(values[k])) continue;
    if (const auto bits = EncodeFloatIfItFits(values[k], type)) {
      StoreBits(*bits, type, out + k * type.size);
    }
  }
}

}  // namespace tensorwell
