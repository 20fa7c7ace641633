// 4-bit elements two to a byte, the first in the low bits.
#ifndef TENSORWELL_CORE_TENSOR_NIBBLES_H_
#define TENSORWELL_CORE_TENSOR_NIBBLES_H_

#include <cstddef>

#include "absl/types/span.h"

namespace tensorwell {

// Packs elements, a byte each, into half as many bytes. An odd one is left out.
inline void PackNibbles(absl::Span<const std::byte> elements, std::byte* out) {
  for (size_t k = 0; k < elements.size() / 2; ++k) {
    out[k] = elements[2 * k] | elements[2 * k + 1] << 4;
  }
}

// Element `index` of such bytes.
inline std::byte NibbleAt(const std::byte* packed, size_t index) {
  return packed[index / 2] >> (index % 2 * 4) & std::byte{0xF};
}

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_NIBBLES_H_
