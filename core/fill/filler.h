#ifndef TENSORWELL_CORE_FILL_FILLER_H_
#define TENSORWELL_CORE_FILL_FILLER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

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

  // A filler that shares work between the rows of one call, as a matrix product
  // does, is best asked for a stripe of many rows at once. This is how many
  // elements, for rows of that length. Nothing for any other filler.
  virtual std::optional<int64_t> StripeElements(int64_t /*row_length*/) const {
    return std::nullopt;
  }

  // The most memory that a call for `count` elements takes beyond its output.
  // Nothing if that does not depend on the count.
  virtual std::optional<int64_t> WorkingBytes(int64_t /*count*/) const {
    return std::nullopt;
  }
};

using FillerPtr = std::shared_ptr<const Filler>;

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_FILLER_H_
