#ifndef TENSORWELL_CORE_FILL_SPECIALS_H_
#define TENSORWELL_CORE_FILL_SPECIALS_H_

#include "core/fill/strategy.h"

namespace tensorwell {

// `plain` with a share of its elements replaced as the spec's `specials` ask.
absl::StatusOr<FillerPtr> OverlaySpecials(FillerPtr plain,
                                          const FillContext& context);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_FILL_SPECIALS_H_
