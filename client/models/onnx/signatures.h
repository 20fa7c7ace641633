// What the realistic preset knows of the operators of ONNX and ONNX Runtime.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_SIGNATURES_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_SIGNATURES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "client/models/onnx/dataflow.h"
#include "client/models/onnx/operator_table.h"
#include "core/tensor/shape.h"

namespace tensorwell {

// Three inputs, by index, that stand for (codes - zero) * scale.
struct QuantizedInputs {
  static constexpr int kAbsent = -1;
  static constexpr int kOutput = -2;  // The codes are the operator's output.
  static constexpr int kLater = -3;   // Later nodes apply the scale.

  int codes;
  int scale;
  int zero = kAbsent;
};

// How an operator's quantised tensors are stored.
struct QuantizedSignature {
  enum Codes {
    kPlain,
    kPacked,    // Bytes hold several codes, whose default zero is the middle.
    kCodebook,  // Bytes hold indices of values in [-1, 1].
  };

  std::vector<QuantizedInputs> tensors;
  // The input whose scale is the product of those of the first two `tensors`.
  int bias = QuantizedInputs::kAbsent;
  Codes codes = kPlain;
  int bits = 0;  // Of a packed code.
};

// As UseOfInput, whose table it extends and corrects.
InputUse SignatureUse(const Operation& operation, int index);

// Has no tensors if the operator has no quantised ones.
QuantizedSignature QuantizedSignatureOf(const Operation& operation);

// The terms in the sum of each output that a weight of this shape, as input
// `index`, takes part in. Nothing if that depends on an open extent.
std::optional<int64_t> FanInOf(const Operation& operation, int index,
                               ShapeView shape);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_SIGNATURES_H_
