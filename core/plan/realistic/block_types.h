// GGUF's block types.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_BLOCK_TYPES_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_BLOCK_TYPES_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/plan/spec_builders.h"

namespace tensorwell::realistic {

// The bytes of a tensor of `shape` in blocks of the named type, whose elements
// have mean 0 and about this deviation. They have the shape that ShapeOfBlocks
// gives. Refuses a type that is unknown.
absl::StatusOr<Spec> BlockTensorSpec(absl::string_view block_type,
                                     ShapeView shape, double std,
                                     const StreamKey& stream);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_BLOCK_TYPES_H_
