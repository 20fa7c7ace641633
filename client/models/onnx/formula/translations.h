// The translations that the table of operators names. One that serves several
// operators tells them apart by the node's type.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TRANSLATIONS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TRANSLATIONS_H_

#include "absl/strings/string_view.h"
#include "client/models/onnx/operators.h"

namespace tensorwell::onnx_graph::translate {

// elementwise.cc

// The formula's operator of that name on all inputs; more than two are taken
// in turn. With no name, it is the node's type in lower case.
Translation As(absl::string_view op = "");
// The same, for one that gives bools.
Translation AsTest(absl::string_view op = "");

void BiasGelu(Translator& t);
void Bernoulli(Translator& t);
void BitShift(Translator& t);
void BitwiseNot(Translator& t);
void Cast(Translator& t);
void Clip(Translator& t);
void Div(Translator& t);
void Dropout(Translator& t);
void Elu(Translator& t);
void Gelu(Translator& t);
void HardSigmoid(Translator& t);
void IsInf(Translator& t);
void LeakyRelu(Translator& t);
void Mean(Translator& t);
void Mish(Translator& t);
void Mod(Translator& t);
void Pow(Translator& t);
void Reciprocal(Translator& t);
void Select(Translator& t);
void Shrink(Translator& t);
void Softsign(Translator& t);
void Swish(Translator& t);
void ThresholdedRelu(Translator& t);

// reductions.cc

void ArgExtreme(Translator& t);
void CumSum(Translator& t);
void GlobalPool(Translator& t);
void Hardmax(Translator& t);
void Loss(Translator& t);
void Reduce(Translator& t);
void Softmax(Translator& t);
void TopK(Translator& t);

// moves.cc

void Concat(Translator& t);
void ConstantOfShape(Translator& t);
void DepthToSpace(Translator& t);
void Expand(Translator& t);
void EyeLike(Translator& t);
void Gather(Translator& t);
void GatherElements(Translator& t);
void GatherND(Translator& t);
void Identity(Translator& t);
void If(Translator& t);
void OneHot(Translator& t);
void Pad(Translator& t);
void Range(Translator& t);
void Reshape(Translator& t);
void ScatterElements(Translator& t);
void ScatterND(Translator& t);
void ShapeOrSize(Translator& t);
void Slice(Translator& t);
void SpaceToDepth(Translator& t);
void Split(Translator& t);
void TensorScatter(Translator& t);
void Tile(Translator& t);
void Transpose(Translator& t);
void Trilu(Translator& t);

// products.cc

void Conv(Translator& t);
void ConvTranspose(Translator& t);
void Det(Translator& t);
void Einsum(Translator& t);
void FusedMatMul(Translator& t);
void Gemm(Translator& t);
void Pool(Translator& t);

void DequantizeLinear(Translator& t);
void DynamicQuantizeLinear(Translator& t);
void IntegerProduct(Translator& t);
void MatMulNBits(Translator& t);
void QLinearProduct(Translator& t);
void QuantizeLinear(Translator& t);

// resize.cc

void Resize(Translator& t);

// norms.cc

void BatchNormalization(Translator& t);
void EmbedLayerNormalization(Translator& t);
void GroupNormalization(Translator& t);
void LayerNormalization(Translator& t);
void LpNormalization(Translator& t);
void Lrn(Translator& t);
void MeanVarianceNormalization(Translator& t);
void SkipLayerNormalization(Translator& t);

// attention.cc

void Attention(Translator& t);
void GroupQueryAttention(Translator& t);
void MultiHeadAttention(Translator& t);
void ProjectedAttention(Translator& t);
void RotaryEmbedding(Translator& t);
void RuntimeRotaryEmbedding(Translator& t);

}  // namespace tensorwell::onnx_graph::translate

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_FORMULA_TRANSLATIONS_H_
