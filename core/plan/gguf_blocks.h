// Specs of tensors that GGUF stores in blocks of codes and scales.
#ifndef TENSORWELL_CORE_PLAN_GGUF_BLOCKS_H_
#define TENSORWELL_CORE_PLAN_GGUF_BLOCKS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/spec.pb.h"

namespace tensorwell {

struct BlockRequest {
  absl::string_view block_type;  // "Q4_K".
  ShapeView shape;               // In elements.
  double std;                    // 0 or more.
  uint64_t seed;
  absl::string_view name;  // With the seed, it selects the streams.
};

// A `record` of random blocks, in the shape that ShapeOfBlocks gives. They
// stand for values of mean 0 and about that standard deviation. Refuses a block
// type that cannot be filled, and a deviation that its scales cannot give.
absl::StatusOr<v1::TensorSpec> SpecOfBlocks(const BlockRequest& request);

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_PLAN_GGUF_BLOCKS_H_
