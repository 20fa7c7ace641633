#include "core/plan/realistic/block_types.h"

#include "core/base/status.h"
#include "core/base/text.h"

namespace tensorwell::realistic {

absl::StatusOr<Spec> BlockTensorSpec(absl::string_view block_type,
                                     ShapeView /*shape*/, double /*std*/,
                                     const StreamKey& /*stream*/) {
  return Invalid("block type ", Quote(block_type), " is unknown");
}

}  // namespace tensorwell::realistic
