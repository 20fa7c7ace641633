#ifndef TENSORWELL_CORE_FILL_FILLER_H_
#define TENSORWELL_CORE_FILL_FILLER_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/types/span.h"
#include "core/random/word_source.h"

namespace tensorwell {

// Writes any elements of one tensor. It cannot fail, is safe on many threads,
// and gives an element the same bytes whatever is asked for along with it.
class Filler {
 public:
  virtual ~Filler() = default;

  // Writes the elements of `runs` back to back. Runs are non-empty, inside the
  // tensor and in any order; `out` is aligned to the element size. The caller
  // holds a DefaultFloatEnvironment.
  virtual void Fill(absl::Span<const Run> runs, std::byte* out) const = 0;
};

using FillerPtr = std::shared_ptr<const Filler>;

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_FILLER_H_
