#include "client/models/onnx/operators.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/models/onnx/formula/translations.h"

namespace tensorwell::onnx_graph {
namespace {

constexpr absl::string_view kRuntimeDomain = "com.microsoft";

// A row serves all the operators that it names, with spaces between them.
using Rows = std::vector<std::pair<absl::string_view, Operator>>;

// The words in which rows list their inputs.
namespace in {
constexpr Input data{};
constexpr Input matrix{Role::kMatrix};
constexpr Input embedding{Role::kEmbedding};
constexpr Input scale{Role::kScale};
constexpr Input shift{Role::kShift};
constexpr Input zero{Role::kSettingZero};
constexpr Input one{Role::kSettingOne};
constexpr Input axes{Role::kAxes};
constexpr Input ends{Role::kEnds};
constexpr Input output_shape{Role::kOutputShape};
constexpr Input setting{Role::kSetting};
constexpr Input ids{Role::kIdsOnAxis};
constexpr Input classes{Role::kIdsOfClasses};
constexpr Input tuples{Role::kIdsOnLeadingAxes};
constexpr Input lengths{Role::kLengths};
constexpr Input past_length{Role::kPastLength};
constexpr Input total_length{Role::kTotalLength};
constexpr Input last_positions{Role::kLastPositions};
constexpr Input mask{Role::kMask};
constexpr Input score_mask{Role::kScoreMask};
constexpr Input rotary{Role::kRotaryTable};
constexpr Input divisor{Role::kDivisor};
constexpr Input RowsOf(int table) { return {Role::kIdsOfRows, table}; }
constexpr Input PositionsIn(int table) { return {Role::kPositions, table}; }
}  // namespace in

using namespace in;         // NOLINT(google-build-using-namespace)
using namespace translate;  // NOLINT(google-build-using-namespace)
using enum Elements;
using enum ShapeRule;

constexpr Interval kNotNegative = {.low = 0};
constexpr Interval kZeroToOne = {.low = 0, .high = 1};
constexpr Interval kWithinOne = {.low = -1, .high = 1};

// clang-format off
Rows Arithmetic() {
  using X = double;
  return {
    {"Add Sum", {.elements = kSummed, .shape = kBroadcast, .binary = [](X a, X b) { return a + b; },
                 .translation = As("add")}},
    {"Sub", {.elements = kSummed, .shape = kBroadcast, .binary = [](X a, X b) { return a - b; }, .translation = As()}},
    {"Mul", {.elements = kScaled, .shape = kBroadcast, .binary = [](X a, X b) { return a * b; }, .translation = As()}},
    {"Div", {.inputs = {data, divisor}, .elements = kScaled, .shape = kBroadcast,
             .binary = [](X a, X b) { return a / b; }, .translation = Div}},
    {"Pow", {.inputs = {data, one}, .shape = kBroadcast, .binary = [](X a, X b) { return std::pow(a, b); },
             .translation = Pow}},
    {"Mod", {.inputs = {data, divisor}, .elements = kClamped, .shape = kBroadcast,
             .binary = [](X a, X b) { return a >= 0 && b > 0 ? std::fmod(a, b) : NAN; }, .translation = Mod}},
    {"Max", {.elements = kClamped, .shape = kBroadcast, .binary = [](X a, X b) { return std::max(a, b); },
             .translation = As("maximum")}},
    {"Min", {.elements = kClamped, .shape = kBroadcast, .binary = [](X a, X b) { return std::min(a, b); },
             .translation = As("minimum")}},
    {"Clip", {.inputs = {data, zero, one}, .elements = kClamped, .shape = kOfInput0, .translation = Clip}},
    {"And", {.elements = kClamped, .shape = kBroadcast, .binary = [](X a, X b) { return a * b; }, .translation = As()}},
    {"Or", {.elements = kClamped, .shape = kBroadcast, .binary = [](X a, X b) { return std::max(a, b); },
            .translation = As()}},
    {"BitShift", {.shape = kBroadcast, .translation = BitShift}},
    {"BitwiseAnd", {.shape = kBroadcast, .translation = As("bitwise_and")}},
    {"BitwiseOr", {.shape = kBroadcast, .translation = As("bitwise_or")}},
    {"BitwiseXor", {.shape = kBroadcast, .translation = As("bitwise_xor")}},
    {"Mean", {.shape = kBroadcast, .translation = Mean}},
    {"Xor", {.shape = kBroadcast, .translation = As()}},

    {"Equal", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a == b; },
               .translation = AsTest()}},
    {"Greater", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a > b; },
                 .translation = AsTest()}},
    {"GreaterOrEqual", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a >= b; },
                        .translation = AsTest("greater_equal")}},
    {"Less", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a < b; },
              .translation = AsTest()}},
    {"LessOrEqual", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a <= b; },
                     .translation = AsTest("less_equal")}},
  };
}

Rows Functions() {
  using X = double;
  return {
    {"Neg", {.shape = kOfInput0, .unary = [](X x) { return -x; }, .inverse = [](X y) { return -y; },
             .translation = As()}},
    {"Exp", {.shape = kOfInput0, .unary = std::exp, .inverse = std::log, .range = kNotNegative, .translation = As()}},
    {"Log", {.shape = kOfInput0, .unary = std::log, .inverse = std::exp, .domain = kNotNegative, .translation = As()}},
    {"Sqrt", {.shape = kOfInput0, .unary = std::sqrt, .inverse = [](X y) { return y * y; },
              .domain = kNotNegative, .range = kNotNegative, .translation = As()}},
    {"Tanh", {.shape = kOfInput0, .unary = std::tanh, .inverse = std::atanh, .range = kWithinOne, .translation = As()}},
    {"Atanh", {.shape = kOfInput0, .unary = std::atanh, .inverse = std::tanh, .domain = kWithinOne,
               .translation = As()}},
    {"Acosh", {.shape = kOfInput0, .unary = std::acosh, .inverse = std::cosh, .domain = {.low = 1},
               .range = kNotNegative, .translation = As()}},
    {"Acos", {.shape = kOfInput0, .unary = std::acos, .domain = kWithinOne, .translation = As()}},
    {"Asin", {.shape = kOfInput0, .unary = std::asin, .domain = kWithinOne, .translation = As()}},
    {"Sinh", {.shape = kOfInput0, .unary = std::sinh, .inverse = std::asinh, .translation = As()}},
    {"Asinh", {.shape = kOfInput0, .unary = std::asinh, .inverse = std::sinh, .translation = As()}},
    {"Atan", {.shape = kOfInput0, .unary = std::atan, .translation = As()}},
    {"Erf", {.shape = kOfInput0, .unary = std::erf, .translation = As()}},
    {"Floor", {.shape = kOfInput0, .unary = std::floor, .translation = As()}},
    {"Ceil", {.shape = kOfInput0, .unary = std::ceil, .translation = As()}},
    {"Round", {.shape = kOfInput0, .unary = std::nearbyint, .translation = As()}},
    {"Not", {.shape = kOfInput0, .unary = [](X x) { return 1 - x; }, .translation = As()}},
    {"Sigmoid", {.shape = kOfInput0, .unary = [](X x) { return 1 / (1 + std::exp(-x)); }, .range = kZeroToOne,
                 .translation = As()}},
    {"Softplus", {.shape = kOfInput0, .unary = [](X x) { return std::log1p(std::exp(x)); }, .range = kNotNegative,
                  .translation = As()}},
    {"Relu", {.elements = kClamped, .shape = kOfInput0, .unary = [](X x) { return std::max(x, 0.0); },
              .range = kNotNegative, .translation = As()}},
    {"Abs", {.elements = kClamped, .shape = kOfInput0, .range = kNotNegative, .translation = As()}},
    {"Reciprocal", {.inputs = {divisor}, .shape = kOfInput0, .translation = Reciprocal}},
    {"Bernoulli", {.shape = kOfInput0, .domain = kZeroToOne, .translation = Bernoulli}},
    {"HardSigmoid", {.shape = kOfInput0, .range = kZeroToOne, .translation = HardSigmoid}},
    {"Softmax", {.shape = kOfInput0, .range = kZeroToOne, .translation = Softmax}},
    {"BitwiseNot", {.shape = kOfInput0, .translation = BitwiseNot}},
    {"Celu Elu Selu", {.shape = kOfInput0, .translation = Elu}},
    {"Cos Cosh Sign Sin Tan", {.shape = kOfInput0, .translation = As()}},
    {"Gelu", {.shape = kOfInput0, .translation = Gelu}},
    {"HardSwish", {.shape = kOfInput0, .translation = HardSigmoid}},
    {"Hardmax", {.shape = kOfInput0, .translation = Hardmax}},
    {"IsInf", {.shape = kOfInput0, .translation = IsInf}},
    {"IsNaN", {.shape = kOfInput0, .translation = AsTest("is_nan")}},
    {"LRN", {.shape = kOfInput0, .translation = Lrn}},
    {"LeakyRelu", {.shape = kOfInput0, .translation = LeakyRelu}},
    {"LogSoftmax", {.shape = kOfInput0, .translation = Softmax}},
    {"LpNormalization", {.shape = kOfInput0, .translation = LpNormalization}},
    {"MeanVarianceNormalization", {.shape = kOfInput0, .translation = MeanVarianceNormalization}},
    {"Mish", {.shape = kOfInput0, .translation = Mish}},
    {"Shrink", {.shape = kOfInput0, .translation = Shrink}},
    {"Softsign", {.shape = kOfInput0, .translation = Softsign}},
    {"Swish ms.QuickGelu", {.shape = kOfInput0, .translation = Swish}},
    {"ThresholdedRelu", {.shape = kOfInput0, .translation = ThresholdedRelu}},
    {"PRelu", {.inputs = {data, shift}, .shape = kOfInput0, .translation = LeakyRelu}},
    {"ms.BiasAdd", {.inputs = {data, shift}, .shape = kOfInput0}},
    {"ms.BiasGelu ms.FastGelu", {.inputs = {data, shift}, .shape = kOfInput0, .translation = BiasGelu}},
    {"ms.BiasSplitGelu", {.inputs = {data, shift}}},

    {"CumProd CumSum", {.inputs = {data, zero}, .shape = kOfInput0, .translation = CumSum}},
    {"ArgMax ArgMin", {.translation = ArgExtreme}},
    {"Det", {.translation = Det}},
    {"ReduceMax ReduceMean ReduceMin", {.inputs = {data, axes}, .elements = kAveraged, .shape = kReduce,
                                        .translation = Reduce}},
    {"ReduceL1 ReduceL2 ReduceSumSquare", {.inputs = {data, axes}, .shape = kReduce, .range = kNotNegative,
                                           .translation = Reduce}},
    {"ReduceLogSum", {.inputs = {data, axes}, .shape = kReduce, .domain = kNotNegative, .translation = Reduce}},
    {"ReduceLogSumExp ReduceProd ReduceSum", {.inputs = {data, axes}, .shape = kReduce, .translation = Reduce}},
    {"AveragePool MaxPool", {.elements = kAveraged, .shape = kPool, .translation = Pool}},
    {"GlobalAveragePool GlobalMaxPool", {.elements = kAveraged, .shape = kGlobalPool, .translation = GlobalPool}},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", {.inputs = {data, classes}, .translation = Loss}},
  };
}

Rows Moves() {
  return {
    {"Cast CastLike", {.elements = kConverted, .shape = kOfInput0, .translation = Cast}},
    {"Identity", {.elements = kConverted, .shape = kOfInput0, .translation = Identity}},
    {"Dropout", {.inputs = {data, zero, zero}, .elements = kConverted, .shape = kOfInput0, .translation = Dropout}},
    {"Reshape", {.inputs = {data, output_shape}, .elements = kReshaped, .shape = kReshape, .translation = Reshape}},
    {"Flatten", {.elements = kReshaped, .shape = kFlatten, .translation = Reshape}},
    {"Squeeze", {.inputs = {data, setting}, .elements = kReshaped, .shape = kSqueeze, .translation = Reshape}},
    {"Unsqueeze", {.inputs = {data, axes}, .elements = kReshaped, .shape = kUnsqueeze, .translation = Reshape}},
    {"Transpose", {.elements = kSelected, .shape = kTranspose, .translation = Transpose}},
    {"Slice", {.inputs = {data, zero, ends, axes, one}, .elements = kSelected, .shape = kSlice, .translation = Slice}},
    {"Split", {.inputs = {data, setting}, .elements = kSelected, .shape = kSplit, .translation = Split}},
    {"Expand", {.inputs = {data, output_shape}, .elements = kSelected, .shape = kExpand, .translation = Expand}},
    {"Tile", {.inputs = {data, one, zero}, .elements = kSelected, .shape = kTile, .translation = Tile}},
    {"Pad", {.inputs = {data, zero, zero, axes}, .elements = kSelected, .shape = kPad, .translation = Pad}},
    {"Compress", {.elements = kSelected}},
    {"DepthToSpace", {.elements = kSelected, .translation = DepthToSpace}},
    {"SpaceToDepth", {.elements = kSelected, .translation = SpaceToDepth}},
    {"Gather", {.inputs = {embedding, ids}, .elements = kSelected, .shape = kGather, .translation = Gather}},
    {"GatherElements", {.inputs = {data, ids}, .elements = kSelected, .shape = kOfInput1,
                        .translation = GatherElements}},
    {"GatherND", {.inputs = {data, tuples}, .elements = kSelected, .translation = GatherND}},
    {"Scatter ScatterElements", {.inputs = {data, ids}, .shape = kOfInput0, .translation = ScatterElements}},
    {"ScatterND", {.inputs = {data, tuples}, .shape = kOfInput0, .translation = ScatterND}},
    {"TensorScatter", {.inputs = {data, data, zero}, .shape = kOfInput0, .translation = TensorScatter}},
    {"Trilu", {.inputs = {data, zero}, .shape = kOfInput0, .translation = Trilu}},
    {"ReverseSequence", {.inputs = {data, one}, .shape = kOfInput0}},
    {"Concat", {.elements = kJoined, .shape = kConcat, .translation = Concat}},
    {"Where", {.elements = kChosen, .shape = kBroadcast, .translation = Select}},
    {"If", {.elements = kChosen, .shape = kBranches, .translation = If}},
    {"Loop", {.inputs = {one, one}}},
    {"ScanInput", {.elements = kConverted}},

    {"Shape", {.elements = kOfShape, .shape = kShape, .translation = ShapeOrSize}},
    {"Size", {.elements = kOfShape, .shape = kSize, .translation = ShapeOrSize}},
    {"EyeLike", {.elements = kOfShape, .shape = kOfInput0, .translation = EyeLike}},
    {"RandomNormalLike RandomUniformLike", {.elements = kOfShape, .shape = kOfInput0}},
    {"ConstantOfShape", {.inputs = {output_shape}, .shape = kFromInput0, .translation = ConstantOfShape}},
    {"Range", {.inputs = {zero, setting, one}, .shape = kRange, .translation = Range}},
  };
}

// Operators whose inputs are only data and settings.
Rows Settings() {
  return {
    {"Adagrad Adam Momentum", {.inputs = {one, one}}},
    {"AffineGrid CenterCropPad SplitToSequence", {.inputs = {data, setting}}},
    {"BlackmanWindow HammingWindow HannWindow", {.inputs = {setting}}},
    {"Col2Im", {.inputs = {data, setting, setting}}},
    {"DFT", {.inputs = {data, setting, one}}},
    {"MaxRoiPool SequenceAt SequenceErase", {.inputs = {data, zero}}},
    {"MaxUnpool", {.inputs = {data, axes, setting}}},
    {"MelWeightMatrix", {.inputs = {setting, setting, setting, setting, setting}}},
    {"NonMaxSuppression", {.inputs = {data, data, one, zero, zero}}},
    {"OneHot", {.inputs = {data, setting, axes}, .translation = OneHot}},
    // Input 1 is `scales` up to opset 10 and `roi` after it.
    {"Resize", {.inputs = {data, one, one, output_shape}, .translation = Resize}},
    {"RoiAlign", {.inputs = {data, data, RowsOf(0)}}},
    {"STFT", {.inputs = {data, setting, one, setting}}},
    {"SequenceInsert", {.inputs = {data, data, zero}}},
    {"TopK", {.inputs = {data, one}, .translation = TopK}},
    {"Upsample", {.inputs = {data, one}, .translation = Resize}},
  };
}

Rows Layers() {
  using enum Summed;
  return {
    {"MatMul", {.inputs = {matrix, matrix}, .shape = kMatMul, .summed = kProduct, .translation = As()}},
    {"Gemm ms.FusedGemm", {.inputs = {matrix, matrix, shift}, .shape = kGemm, .summed = kProduct, .translation = Gemm}},
    {"ms.FusedMatMul", {.inputs = {matrix, matrix, shift}, .summed = kProduct, .translation = FusedMatMul}},
    {"ms.GemmFastGelu", {.inputs = {matrix, matrix, shift}, .summed = kProduct}},
    {"Einsum", {.inputs = {matrix, matrix, matrix}, .summed = kEquation, .translation = Einsum}},
    {"Conv ms.FusedConv", {.inputs = {data, matrix, shift}, .shape = kConvolution, .translation = Conv}},
    {"ms.NhwcConv", {.inputs = {data, matrix, shift}}},
    {"ConvTranspose", {.inputs = {data, matrix, shift}, .summed = kTransposedConvolution,
                       .translation = ConvTranspose}},
    {"DeformConv", {.inputs = {data, matrix, data, shift}, .shape = kConvolution}},
    {"GRU LSTM RNN", {.inputs = {data, matrix, matrix, shift, lengths, shift, shift, shift}, .summed = kLast}},
    {"ms.MoE", {.inputs = {data, data, matrix, shift, matrix, shift, matrix, shift}, .shape = kOfInput0,
                .summed = kLast}},

    {"BatchNormalization", {.inputs = {data, scale, shift, shift, scale}, .shape = kOfInput0,
                            .translation = BatchNormalization}},
    {"GroupNormalization InstanceNormalization", {.inputs = {data, scale, shift}, .shape = kOfInput0,
                                                  .translation = GroupNormalization}},
    {"LayerNormalization RMSNormalization SimplifiedLayerNormalization",
     {.inputs = {data, scale, shift}, .shape = kOfInput0, .translation = LayerNormalization}},
    {"ms.GroupNorm", {.inputs = {data, scale, shift}, .shape = kOfInput0}},
    {"ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization",
     {.inputs = {data, data, scale, shift, shift}, .shape = kOfInput0, .adds_residual = true,
      .translation = SkipLayerNormalization}},
    {"ms.SkipGroupNorm", {.inputs = {data, scale, shift, data, shift}, .shape = kOfInput0}},
    {"ms.EmbedLayerNormalization",
     {.inputs = {RowsOf(2), RowsOf(4), embedding, embedding, embedding, scale, shift, mask, PositionsIn(3)},
      .translation = EmbedLayerNormalization}},

    {"RotaryEmbedding", {.inputs = {data, rotary, rotary, PositionsIn(1)}, .shape = kOfInput0,
                         .translation = RotaryEmbedding}},
    {"ms.RotaryEmbedding", {.inputs = {data, PositionsIn(2), rotary, rotary}, .shape = kOfInput0,
                            .translation = RuntimeRotaryEmbedding}},
    {"Attention", {.inputs = {data, data, data, score_mask, data, data, total_length}, .translation = Attention}},
    {"ms.Attention", {.inputs = {data, matrix, shift, mask, data, score_mask, past_length}, .summed = kNextToLast,
                      .translation = ProjectedAttention}},
    {"ms.MultiHeadAttention", {.inputs = {data, data, data, shift, mask, score_mask, data, data, past_length},
                               .translation = MultiHeadAttention}},
    {"ms.GroupQueryAttention", {.inputs = {data, data, data, data, data, last_positions, total_length, rotary,
                                           rotary, PositionsIn(7), score_mask, shift},
                                .translation = GroupQueryAttention}},
  };
}

Rows QuantizedLayers() {
  using enum Summed;
  using Tensors = std::vector<QuantizedInputs>;
  constexpr int kOutput = QuantizedInputs::kOutput;
  // Codes, scale and zero point in a row, as most operators take them.
  const auto from = [](int first) { return QuantizedInputs{.codes = first, .scale = first + 1, .zero = first + 2}; };
  const auto output_from = [](int first) { return QuantizedInputs{.codes = kOutput, .scale = first, .zero = first + 1}; };
  const Tensors unary = {from(0), output_from(3)};
  const Tensors binary = {from(0), from(3), output_from(6)};
  const Tensors integer = {{.codes = 0, .zero = 2}, {.codes = 1, .scale = QuantizedInputs::kLater, .zero = 3}};
  return {
    {"DequantizeLinear", {.elements = kConverted, .shape = kOfInput0, .quantized = {.tensors = {from(0)}},
                          .translation = DequantizeLinear}},
    {"QuantizeLinear", {.elements = kConverted, .shape = kOfInput0, .quantized = {.tensors = {from(0)}},
                        .translation = QuantizeLinear}},
    {"DynamicQuantizeLinear", {.shape = kOfInput0, .translation = DynamicQuantizeLinear}},
    {"MatMulInteger",
     {.inputs = {matrix, matrix}, .shape = kMatMul, .summed = kProduct, .quantized = {.tensors = integer},
      .translation = IntegerProduct}},
    {"ConvInteger", {.inputs = {data, matrix}, .shape = kConvolution, .quantized = {.tensors = integer},
                     .translation = IntegerProduct}},
    {"QLinearMatMul", {.inputs = {matrix, data, data, matrix}, .summed = kProduct, .quantized = {.tensors = binary},
                       .translation = QLinearProduct}},
    {"QLinearConv", {.inputs = {data, data, data, matrix, data, data, data, data, shift},
                     .quantized = {.tensors = binary, .bias = 8}, .translation = QLinearProduct}},
    {"ms.QGemm", {.inputs = {matrix, data, data, matrix, data, data, shift}, .summed = kProduct,
                  .quantized = {.tensors = {from(0), from(3), output_from(7)}, .bias = 6}}},
    {"ms.QLinearAdd", {.elements = kSummed, .quantized = {.tensors = binary}}},
    {"ms.QLinearMul", {.elements = kScaled, .quantized = {.tensors = binary}}},
    {"ms.QLinearAveragePool ms.QLinearGlobalAveragePool ms.QLinearLeakyRelu ms.QLinearReduceMean",
     {.quantized = {.tensors = unary}}},
    {"ms.QLinearSigmoid ms.QLinearSoftmax",
     {.shape = kOfInput0, .range = kZeroToOne, .quantized = {.tensors = unary}}},
    {"ms.QLinearConcat", {.elements = kJoined, .quantized = {.tensors = {output_from(0)}, .more_from = 2}}},
    {"ms.QLinearWhere", {.quantized = {.tensors = {from(1), from(4), output_from(7)}}}},

    {"ms.DynamicQuantizeMatMul", {.inputs = {data, matrix, data, data, shift}, .shape = kMatMul,
                                  .summed = kProduct, .quantized = {.tensors = {from(1)}}}},
    {"ms.MatMulIntegerToFloat",
     {.inputs = {data, matrix, data, data, data, data, shift}, .shape = kMatMul, .summed = kProduct,
      .quantized = {.tensors = {{.codes = 0, .scale = 2, .zero = 4}, {.codes = 1, .scale = 3, .zero = 5}}}}},
    {"ms.DynamicQuantizeLSTM",
     {.inputs = {data, matrix, matrix, shift, lengths, shift, shift, shift}, .summed = kNextToLast,
      .quantized = {.tensors = {{.codes = 1, .scale = 8, .zero = 9}, {.codes = 2, .scale = 10, .zero = 11}}}}},
    {"ms.QAttention",
     {.inputs = {data, matrix, shift, data, data, mask}, .summed = kNextToLast,
      .quantized = {.tensors = {{.codes = 0, .scale = 3, .zero = 6}, {.codes = 1, .scale = 4, .zero = 7}}}}},
    {"ms.QEmbedLayerNormalization",
     {.inputs = {RowsOf(2), RowsOf(4), embedding, embedding, embedding, scale, shift, mask},
      .quantized = {.tensors = {{.codes = 2, .scale = 8, .zero = 13}, {.codes = 3, .scale = 9, .zero = 14},
                                {.codes = 4, .scale = 10, .zero = 15}, {.codes = 5, .scale = 11, .zero = 16},
                                {.codes = 6, .scale = 12, .zero = 17}}}}},

    {"ms.MatMulNBits", {.inputs = {data, matrix, data, data, setting, shift}, .summed = kAttributeK,
                        .quantized = {.tensors = {from(1)}, .codes = Quantization::kPacked},
                        .translation = MatMulNBits}},
    {"ms.MatMulBnb4", {.inputs = {data, matrix}, .summed = kAttributeK,
                       .quantized = {.tensors = {{.codes = 1, .scale = 2}}, .codes = Quantization::kCodebook}}},
    {"ms.GatherBlockQuantized",
     {.inputs = {embedding, RowsOf(0)},
      .quantized = {.tensors = {{.codes = 0, .scale = 2, .zero = 3}}, .codes = Quantization::kPacked}}},
    {"ms.QMoE",
     {.inputs = {data, data, matrix, data, shift, matrix, data, shift, matrix, data, shift}, .summed = kPackedLast,
      .quantized = {.tensors = {{.codes = 2, .scale = 3, .zero = 11}, {.codes = 5, .scale = 6, .zero = 12},
                                {.codes = 8, .scale = 9, .zero = 13}}, .codes = Quantization::kPacked}}},
  };
}

// The attributes that are not listed are labels, or say how trees branch.
Rows ClassicalModels() {
  using enum Role;
  return {
    {"ml.LinearClassifier ml.LinearRegressor",
     {.learned_attributes = {{"coefficients", kMatrix}, {"intercepts", kShift}}}},
    {"ml.SVMClassifier ml.SVMRegressor",
     {.learned_attributes = {{"coefficients", kMatrix}, {"support_vectors", kEmbedding}, {"rho", kShift},
                             {"prob_a", kScale}, {"prob_b", kShift}}}},
    {"ml.TreeEnsemble ml.TreeEnsembleClassifier ml.TreeEnsembleRegressor",
     {.learned_attributes = {{"nodes_featureids", kIdsOfClasses}, {"nodes_values", kEmbedding},
                             {"nodes_splits", kEmbedding}, {"membership_values", kEmbedding},
                             {"nodes_hitrates", kScale}, {"base_values", kShift}, {"class_weights", kMatrix},
                             {"target_weights", kMatrix}, {"leaf_weights", kMatrix}}}},
    {"ml.Scaler", {.learned_attributes = {{"offset", kShift}, {"scale", kScale}}, .shape = kOfInput0}},
    {"ml.Imputer", {.learned_attributes = {{"imputed_value_floats", kShift}}, .shape = kOfInput0}},
    {"ml.LabelEncoder", {.learned_attributes = {{"values_floats", kEmbedding}, {"values_tensor", kData}},
                         .shape = kOfInput0}},
    {"ml.ArrayFeatureExtractor", {.inputs = {data, zero}}},
    {"ml.Binarizer ml.CategoryMapper ml.Normalizer", {.shape = kOfInput0}},
    {"ml.CastMap ml.DictVectorizer ml.FeatureVectorizer ml.OneHotEncoder ml.ZipMap", {}},
    {"TfIdfVectorizer", {.learned_attributes = {{"weights", kScale}}}},
  };
}
// clang-format on

absl::flat_hash_map<std::string, Operator> MakeTable() {
  absl::flat_hash_map<std::string, Operator> table;
  for (Rows rows : {Arithmetic(), Functions(), Moves(), Settings(), Layers(),
                    QuantizedLayers(), ClassicalModels()}) {
    for (auto& [names, row] : rows) {
      const auto set = [&inputs = row.inputs](int index, Input input) {
        if (index < 0) return;
        if (index >= std::ssize(inputs)) inputs.resize(index + 1);
        inputs[index] = input;
      };
      for (const QuantizedInputs& tensor : row.quantized.tensors) {
        set(tensor.scale, one);
        set(tensor.zero, zero);
      }
      for (const absl::string_view name : absl::StrSplit(names, ' '))
        table.emplace(name, row);
    }
  }
  return table;
}

}  // namespace

bool IsLearned(Role role) {
  return role == Role::kMatrix || role == Role::kEmbedding ||
         role == Role::kScale || role == Role::kShift;
}

bool IsSetting(Role role) {
  return role == Role::kSettingZero || role == Role::kSettingOne ||
         role == Role::kAxes || role == Role::kEnds ||
         role == Role::kOutputShape || role == Role::kSetting;
}

bool IsIds(Role role) {
  return role == Role::kIdsOnAxis || role == Role::kIdsOfRows ||
         role == Role::kIdsOfClasses || role == Role::kIdsOnLeadingAxes;
}

bool DescribesSequences(Role role) {
  return role == Role::kPositions || role == Role::kLengths ||
         role == Role::kPastLength || role == Role::kTotalLength ||
         role == Role::kLastPositions || role == Role::kMask ||
         role == Role::kScoreMask;
}

bool IsStandardDomain(absl::string_view domain) {
  return domain.empty() || domain == "ai.onnx" || domain == kRuntimeDomain ||
         domain == "ai.onnx.preview.training";
}

const Operator* FindOperator(absl::string_view domain, absl::string_view type) {
  static const auto& table = *new auto(MakeTable());
  const auto find = [&](absl::string_view prefix) -> const Operator* {
    const auto row = table.find(absl::StrCat(prefix, type));
    return row == table.end() ? nullptr : &row->second;
  };
  if (domain == "ai.onnx.ml") return find("ml.");
  if (!IsStandardDomain(domain)) return nullptr;
  const Operator* own = domain == kRuntimeDomain ? find("ms.") : nullptr;
  return own != nullptr ? own : find("");
}

}  // namespace tensorwell::onnx_graph
