// Tells a number that a model's author wrote from one that was trained or
// calibrated, by its digits.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_WRITTEN_NUMBERS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_WRITTEN_NUMBERS_H_

#include "core/tensor/dtype.h"

namespace tensorwell::onnx_graph {

// Such as 0.485 or 640: it has four digits at most, which training leaves to
// one float32 in five hundred.
bool IsShortDecimal(double number);

// The same, or the root of such a number or of its reciprocal, as scales are.
bool IsWritten(double number);

// The same, or what the float `type` makes of another constant that models are
// built with: 1/255, a root of a width, pi, a term of GELU, an extreme. About
// one trained float32 in a hundred passes too, and one float16 in four.
bool IsFamiliar(double number, const DTypeInfo& type);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_WRITTEN_NUMBERS_H_
