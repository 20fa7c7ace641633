// Tells a number that a model's author wrote from one that was trained or
// calibrated, by its digits.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_WRITTEN_NUMBERS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_WRITTEN_NUMBERS_H_

#include <set>

#include "core/tensor/dtype.h"

namespace tensorwell::onnx_graph {

// Such as 0.485 or 640: it has four digits at most, which training leaves to
// one float32 in five hundred.
bool IsShortDecimal(double number);

// Whether a number of the float `type` fits in 16 bits, as it also does if the
// model was trained in those and then widened. Its digits then tell little.
bool IsCoarse(double number, const DTypeInfo& type);

// Whether it is what `type` makes of a constant that models are built with: a
// short decimal, 1/255, pi, a term of GELU, an extreme, the root of a width.
// A coarse number may have only one digit, or be the root of one of `widths`.
bool IsFamiliar(double number, const DTypeInfo& type,
                const std::set<double>& widths = {});

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_WRITTEN_NUMBERS_H_
