// Which layers of a model its `quantization_config` covers.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_QUANTIZER_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_QUANTIZER_H_

#include "absl/status/status.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell::realistic {

// Replaces each tensor whose `layer` a config covers by the tensors that its
// scheme stores, and adds the scales of a quantised cache. The shapes of
// `model` must be valid.
absl::Status QuantizeLayers(v1::ModelPlan& model);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_QUANTIZER_H_
