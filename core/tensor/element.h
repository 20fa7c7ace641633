// Reading, writing and rounding elements of any dtype. Pointers need no
// alignment.
#ifndef TENSORWELL_CORE_TENSOR_ELEMENT_H_
#define TENSORWELL_CORE_TENSOR_ELEMENT_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "absl/numeric/int128.h"
#include "absl/types/span.h"
#include "core/tensor/dtype.h"

namespace tensorwell {

static_assert(std::endian::native == std::endian::little,
              "elements are copied to and from the wire as they lie in memory");

// The bits of the float nearest to `value`, ties to even. An overflow gives an
// infinity if the dtype has one, or else NaN, or else its extreme value. NaN
// gives the positive quiet NaN, or 0 if the dtype has none. In a dtype that is
// all exponent, ties go up, and 0 or less gives NaN.
uint64_t EncodeFloat(double value, const DTypeInfo& type);

// The same, but nothing for an overflow or a value that the dtype lacks.
std::optional<uint64_t> EncodeFloatIfItFits(double value,
                                            const DTypeInfo& type);

// The exact value of a float's bits.
double DecodeFloat(uint64_t bits, const DTypeInfo& type);

inline double RoundToFloat(double value, const DTypeInfo& type) {
  return DecodeFloat(EncodeFloat(value, type), type);
}

// True of bfloat16, which a shift converts.
inline bool IsUpperHalfOfFloat32(const DTypeInfo& type) {
  return type.bits == 16 && type.min_exponent == -126;
}

// Writes a real element from the low bits of `bits`: a float's encoding or an
// integer's two's complement.
inline void StoreBits(uint64_t bits, const DTypeInfo& type, std::byte* out) {
  if (type.bits < 8) bits &= (1U << type.bits) - 1;
  std::memcpy(out, &bits, type.size);
}

inline uint64_t LoadBits(const std::byte* element, const DTypeInfo& type) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, type.size);
  return bits;
}

// The value of an integer or bool element. Any non-zero bool is 1.
absl::int128 LoadInteger(const std::byte* element, const DTypeInfo& type);

// Reads `out.size()` numbers, of which a complex element gives two. Exact,
// except that 64-bit integers round.
void LoadDoubles(const std::byte* elements, const DTypeInfo& type,
                 absl::Span<double> out);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_ELEMENT_H_
