#ifndef TENSORWELL_CORE_FILL_ROWS_H_
#define TENSORWELL_CORE_FILL_ROWS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "core/fill/compile.h"

namespace tensorwell {

// How many consecutive elements share a property, such as a sum: with `per_row`
// the last extent, and else all of them.
inline absl::StatusOr<int64_t> GroupSize(const CompiledSpec& compiled,
                                         bool per_row) {
  if (!per_row) return compiled.elements;
  if (compiled.shape.empty()) {
    return Invalid(
        "per_row needs a shape, whose last extent is the length of a row");
  }
  return compiled.shape.back();
}

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_ROWS_H_
