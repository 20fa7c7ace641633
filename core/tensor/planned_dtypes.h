#ifndef TENSORWELL_CORE_TENSOR_PLANNED_DTYPES_H_
#define TENSORWELL_CORE_TENSOR_PLANNED_DTYPES_H_

#include "core/tensor/dtype.h"

namespace tensorwell {

// FindDType, for the dtypes whose tensors a model's plan may fill. It keeps all
// others, so that a model and its flags go on giving the same specs when
// Tensorwell learns a dtype. The list is closed.
inline const DTypeInfo* FindPlannedDType(int number) {
  for (const DType dtype :
       {v1::BOOL, v1::INT8, v1::INT16, v1::INT32, v1::INT64, v1::UINT8,
        v1::UINT16, v1::UINT32, v1::UINT64, v1::FLOAT16, v1::BFLOAT16,
        v1::FLOAT32, v1::FLOAT64, v1::FLOAT8_E4M3FN, v1::FLOAT8_E5M2}) {
    if (dtype == number) return FindDType(number);
  }
  return nullptr;
}

}  // namespace tensorwell

#endif  // TENSORWELL_CORE_TENSOR_PLANNED_DTYPES_H_
