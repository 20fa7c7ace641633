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

// Random 32-bit words, addressed by draw, plane and index. The planes of one
// draw and index spell the binary fraction u = 0.word(0) word(1) word(2) ...
// Safe on many threads. One call for many words costs far less than many calls.
class WordSource {
 public:
  virtual ~WordSource() = default;

  // Writes the words of `runs` back to back.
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
