// The tensors in which each `quantization_config` stores a matrix: their names,
// dtypes and shapes, not their values.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_STORAGE_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_STORAGE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/plan/realistic/config.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"
#include "tensorwell/v1/plan.pb.h"

namespace tensorwell::realistic {

// A float matrix, and the settings of the quantiser for it.
struct Matrix {
  Shape stack;      // The number of experts, if they are stacked.
  int64_t rows;     // The outputs.
  int64_t columns;  // The inputs.
  DType dtype;
  Config config;  // The `quantization_config`.
  // What holds for this layer: its entry in GPTQ's `dynamic` or ModelOpt's
  // `quantized_layers`, or its group in compressed-tensors' `config_groups`.
  Config own = {};
  bool is_transposed = false;  // Whether it is stored [in, out] as floats.
};

// In lower case. ModelOpt may leave it out.
std::string MethodOf(const Config& config);

// Refuses a method, or a variant of one, that the preset does not know.
absl::Status CheckMethod(const Config& config);

// The parts, under the last components of their names. `matrix.config` has
// passed CheckMethod.
absl::StatusOr<std::vector<v1::ModelTensor>> PartsOf(const Matrix& matrix);

// The scales of a quantised cache of keys and values, under their names within
// an attention of `dtype`. None if the config has no such cache.
absl::StatusOr<std::vector<v1::ModelTensor>> CacheScalesOf(const Config& config,
                                                           DType dtype);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_STORAGE_H_
