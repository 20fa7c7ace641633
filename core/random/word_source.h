#ifndef TENSORWELL_CORE_RANDOM_WORD_SOURCE_H_
#define TENSORWELL_CORE_RANDOM_WORD_SOURCE_H_

#include <cstdint>

#include "absl/types/span.h"

namespace tensorwell {

// The indices [first, first + count).
struct Run {
  int64_t first;
  int64_t count;
};

// Random 32-bit words, each addressed by three numbers:
//
//   index  the element of the tensor that the word is for;
//   draw   which of that element's random numbers, if it needs several;
//   plane  which 32 bits of that number, the most significant first.
//
// So a draw and an index give one uniform number in [0, 1) of any precision,
// called u throughout this folder: u = plane 0 / 2^32 + plane 1 / 2^64 + ...
//
// Safe on many threads. One call for many words costs far less than many calls.
class WordSource {
 public:
  virtual ~WordSource() = default;

  // Writes one word for each index of `runs`, back to back.
  virtual void Words(uint32_t draw, uint32_t plane, absl::Span<const Run> runs,
                     uint32_t* out) const = 0;

  uint32_t Word(uint32_t draw, uint32_t plane, int64_t index) const {
    const Run run = {index, 1};
    uint32_t word;
    Words(draw, plane, {&run, 1}, &word);
    return word;
  }
};

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_RANDOM_WORD_SOURCE_H_
