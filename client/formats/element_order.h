// Elements stored another way, as row-major little-endian ones.
#ifndef TENSORWELL_CLIENT_FORMATS_ELEMENT_ORDER_H_
#define TENSORWELL_CLIENT_FORMATS_ELEMENT_ORDER_H_

#include "absl/status/statusor.h"
#include "client/formats/tensor.h"
#include "client/io/bytes.h"

namespace tensorwell {

// A view that reverses the bytes of each element as it is read.
SharedSource SwapBytes(const SharedSource& elements, int element_size);

// The tensor whose elements `stored` holds in column-major (Fortran) order. It
// is transposed once, into a Scratch, so that any later read is contiguous.
absl::StatusOr<TensorReader> FromColumnMajor(const TensorReader& stored);

// The tensor of the complex `dtype` that has these parts, of one shape.
absl::StatusOr<TensorReader> JoinParts(const TensorReader& real,
                                       const TensorReader& imaginary,
                                       DType dtype);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_FORMATS_ELEMENT_ORDER_H_
