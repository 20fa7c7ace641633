// Tells a computed tensor from a learned one by its values.
#ifndef TENSORWELL_CORE_PLAN_VALUES_PATTERN_H_
#define TENSORWELL_CORE_PLAN_VALUES_PATTERN_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell {

// Fills `out` with the bytes of a tensor from `offset` on.
using ByteReader =
    absl::FunctionRef<void(int64_t offset, absl::Span<std::byte> out)>;

// The pattern that holds for all the elements of a tensor, whose shape is
// valid. It holds a few pages of them at a time.
v1::Values::Pattern PatternOf(const DTypeInfo& type, ShapeView shape,
                              ByteReader read);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_VALUES_PATTERN_H_
