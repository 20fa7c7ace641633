#include "client/models/onnx/operators.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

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

using namespace in;  // NOLINT(google-build-using-namespace)
using enum Elements;
using enum ShapeRule;

constexpr Interval kNotNegative = {.low = 0};
constexpr Interval kZeroToOne = {.low = 0, .high = 1};
constexpr Interval kWithinOne = {.low = -1, .high = 1};

// clang-format off
Rows Arithmetic() {
  using X = double;
  return {
    {"Add Sum", {.elements = kSummed, .shape = kBroadcast, .binary = [](X a, X b) { return a + b; }}},
    {"Sub", {.elements = kSummed, .shape = kBroadcast, .binary = [](X a, X b) { return a - b; }}},
    {"Mul", {.elements = kScaled, .shape = kBroadcast, .binary = [](X a, X b) { return a * b; }}},
    {"Div", {.inputs = {data, divisor}, .elements = kScaled, .shape = kBroadcast,
             .binary = [](X a, X b) { return a / b; }}},
    {"Pow", {.inputs = {data, one}, .shape = kBroadcast, .binary = [](X a, X b) { return std::pow(a, b); }}},
    {"Mod", {.inputs = {data, divisor}, .elements = kClamped, .shape = kBroadcast}},
    {"Max", {.elements = kClamped, .shape = kBroadcast, .binary = [](X a, X b) { return std::max(a, b); }}},
    {"Min", {.elements = kClamped, .shape = kBroadcast, .binary = [](X a, X b) { return std::min(a, b); }}},
    {"Clip", {.inputs = {data, zero, one}, .elements = kClamped, .shape = kOfInput0}},
    {"And Or", {.elements = kClamped, .shape = kBroadcast}},
    {"BitShift BitwiseAnd BitwiseOr BitwiseXor Mean Xor", {.shape = kBroadcast}},

    {"Equal", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a == b; }}},
    {"Greater", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a > b; }}},
    {"GreaterOrEqual", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a >= b; }}},
    {"Less", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a < b; }}},
    {"LessOrEqual", {.elements = kCompared, .shape = kBroadcast, .binary = [](X a, X b) -> X { return a <= b; }}},
  };
}

Rows Functions() {
  using X = double;
  return {
    {"Neg", {.shape = kOfInput0, .unary = [](X x) { return -x; }, .inverse = [](X y) { return -y; }}},
    {"Exp", {.shape = kOfInput0, .unary = std::exp, .inverse = std::log, .range = kNotNegative}},
    {"Log", {.shape = kOfInput0, .unary = std::log, .inverse = std::exp, .domain = kNotNegative}},
    {"Sqrt", {.shape = kOfInput0, .unary = std::sqrt, .inverse = [](X y) { return y * y; },
              .domain = kNotNegative, .range = kNotNegative}},
    {"Tanh", {.shape = kOfInput0, .unary = std::tanh, .inverse = std::atanh, .range = kWithinOne}},
    {"Atanh", {.shape = kOfInput0, .unary = std::atanh, .inverse = std::tanh, .domain = kWithinOne}},
    {"Acosh", {.shape = kOfInput0, .unary = std::acosh, .inverse = std::cosh, .domain = {.low = 1},
               .range = kNotNegative}},
    {"Acos", {.shape = kOfInput0, .unary = std::acos, .domain = kWithinOne}},
    {"Asin", {.shape = kOfInput0, .unary = std::asin, .domain = kWithinOne}},
    {"Sinh", {.shape = kOfInput0, .unary = std::sinh, .inverse = std::asinh}},
    {"Asinh", {.shape = kOfInput0, .unary = std::asinh, .inverse = std::sinh}},
    {"Atan", {.shape = kOfInput0, .unary = std::atan}},
    {"Erf", {.shape = kOfInput0, .unary = std::erf}},
    {"Floor", {.shape = kOfInput0, .unary = std::floor}},
    {"Ceil", {.shape = kOfInput0, .unary = std::ceil}},
    {"Round", {.shape = kOfInput0, .unary = std::nearbyint}},
    {"Not", {.shape = kOfInput0, .unary = [](X x) { return 1 - x; }}},
    {"Sigmoid", {.shape = kOfInput0, .unary = [](X x) { return 1 / (1 + std::exp(-x)); }, .range = kZeroToOne}},
    {"Softplus", {.shape = kOfInput0, .unary = [](X x) { return std::log1p(std::exp(x)); }, .range = kNotNegative}},
    {"Relu", {.elements = kClamped, .shape = kOfInput0, .unary = [](X x) { return std::max(x, 0.0); },
              .range = kNotNegative}},
    {"Abs", {.elements = kClamped, .shape = kOfInput0, .range = kNotNegative}},
    {"Reciprocal", {.inputs = {divisor}, .shape = kOfInput0}},
    {"Bernoulli", {.shape = kOfInput0, .domain = kZeroToOne}},
    {"HardSigmoid Softmax", {.shape = kOfInput0, .range = kZeroToOne}},
    {"BitwiseNot Celu Cos Cosh Elu Gelu HardSwish Hardmax IsInf IsNaN LRN LeakyRelu LogSoftmax "
     "LpNormalization MeanVarianceNormalization Mish Selu Shrink Sign Sin Softsign Swish Tan "
     "ThresholdedRelu ms.QuickGelu", {.shape = kOfInput0}},
    {"PRelu ms.BiasAdd ms.BiasGelu ms.FastGelu", {.inputs = {data, shift}, .shape = kOfInput0}},
    {"ms.BiasSplitGelu", {.inputs = {data, shift}}},

    {"CumSum", {.inputs = {data, zero}, .shape = kOfInput0}},
    {"ReduceMax ReduceMean ReduceMin", {.inputs = {data, axes}, .elements = kAveraged, .shape = kReduce}},
    {"ReduceL1 ReduceL2 ReduceSumSquare", {.inputs = {data, axes}, .shape = kReduce, .range = kNotNegative}},
    {"ReduceLogSum", {.inputs = {data, axes}, .shape = kReduce, .domain = kNotNegative}},
    {"ReduceLogSumExp ReduceProd ReduceSum", {.inputs = {data, axes}, .shape = kReduce}},
    {"AveragePool MaxPool", {.elements = kAveraged, .shape = kPool}},
    {"GlobalAveragePool GlobalMaxPool", {.elements = kAveraged, .shape = kGlobalPool}},
    {"NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", {.inputs = {data, classes}}},
  };
}

Rows Moves() {
  return {
    {"Cast CastLike Identity", {.elements = kConverted, .shape = kOfInput0}},
    {"Dropout", {.inputs = {data, zero, zero}, .elements = kConverted, .shape = kOfInput0}},
    {"Reshape", {.inputs = {data, output_shape}, .elements = kReshaped, .shape = kReshape}},
    {"Flatten", {.elements = kReshaped, .shape = kFlatten}},
    {"Squeeze", {.inputs = {data, setting}, .elements = kReshaped, .shape = kSqueeze}},
    {"Unsqueeze", {.inputs = {data, axes}, .elements = kReshaped, .shape = kUnsqueeze}},
    {"Transpose", {.elements = kSelected, .shape = kTranspose}},
    {"Slice", {.inputs = {data, zero, ends, axes, one}, .elements = kSelected, .shape = kSlice}},
    {"Split", {.inputs = {data, setting}, .elements = kSelected, .shape = kSplit}},
    {"Expand", {.inputs = {data, output_shape}, .elements = kSelected, .shape = kExpand}},
    {"Tile", {.inputs = {data, one, zero}, .elements = kSelected, .shape = kTile}},
    {"Pad", {.inputs = {data, zero, zero, axes}, .elements = kSelected, .shape = kPad}},
    {"Compress DepthToSpace SpaceToDepth", {.elements = kSelected}},
    {"Gather", {.inputs = {embedding, ids}, .elements = kSelected, .shape = kGather}},
    {"GatherElements", {.inputs = {data, ids}, .elements = kSelected, .shape = kOfInput1}},
    {"GatherND", {.inputs = {data, tuples}, .elements = kSelected}},
    {"Scatter ScatterElements", {.inputs = {data, ids}, .shape = kOfInput0}},
    {"ScatterND", {.inputs = {data, tuples}, .shape = kOfInput0}},
    {"TensorScatter", {.inputs = {data, data, zero}, .shape = kOfInput0}},
    {"Trilu", {.inputs = {data, zero}, .shape = kOfInput0}},
    {"ReverseSequence", {.inputs = {data, one}, .shape = kOfInput0}},
    {"Concat", {.elements = kJoined, .shape = kConcat}},
    {"Where", {.elements = kChosen, .shape = kBroadcast}},
    {"If", {.elements = kChosen, .shape = kBranches}},
    {"Loop", {.inputs = {one, one}}},
    {"ScanInput", {.elements = kConverted}},

    {"Shape", {.elements = kOfShape, .shape = kShape}},
    {"Size", {.elements = kOfShape}},
    {"EyeLike RandomNormalLike RandomUniformLike", {.elements = kOfShape, .shape = kOfInput0}},
    {"ConstantOfShape", {.inputs = {output_shape}, .shape = kFromInput0}},
    {"Range", {.inputs = {zero, setting, one}, .shape = kRange}},
  };
}

// Operators of which only the settings are known.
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
    {"OneHot", {.inputs = {data, setting, axes}}},
    // Input 1 is `scales` up to opset 10 and `roi` after it.
    {"Resize", {.inputs = {data, one, one, output_shape}}},
    {"RoiAlign", {.inputs = {data, data, RowsOf(0)}}},
    {"STFT", {.inputs = {data, setting, one, setting}}},
    {"SequenceInsert", {.inputs = {data, data, zero}}},
    {"TopK Upsample", {.inputs = {data, one}}},
  };
}

Rows Layers() {
  using enum Summed;
  return {
    {"MatMul", {.inputs = {matrix, matrix}, .shape = kMatMul, .summed = kProduct}},
    {"Gemm ms.FusedGemm", {.inputs = {matrix, matrix, shift}, .shape = kGemm, .summed = kProduct}},
    {"ms.FusedMatMul ms.GemmFastGelu", {.inputs = {matrix, matrix, shift}, .summed = kProduct}},
    {"Einsum", {.inputs = {matrix, matrix, matrix}, .summed = kEquation}},
    {"Conv ms.FusedConv", {.inputs = {data, matrix, shift}, .shape = kConvolution}},
    {"ms.NhwcConv", {.inputs = {data, matrix, shift}}},
    {"ConvTranspose", {.inputs = {data, matrix, shift}, .summed = kTransposedConvolution}},
    {"DeformConv", {.inputs = {data, matrix, data, shift}, .shape = kConvolution}},
    {"GRU LSTM RNN", {.inputs = {data, matrix, matrix, shift, lengths, shift, shift, shift}, .summed = kLast}},
    {"ms.MoE", {.inputs = {data, data, matrix, shift, matrix, shift, matrix, shift}, .shape = kOfInput0,
                .summed = kLast}},

    {"BatchNormalization", {.inputs = {data, scale, shift, shift, scale}, .shape = kOfInput0}},
    {"GroupNormalization InstanceNormalization LayerNormalization RMSNormalization "
     "SimplifiedLayerNormalization ms.GroupNorm", {.inputs = {data, scale, shift}, .shape = kOfInput0}},
    {"ms.SkipLayerNormalization ms.SkipSimplifiedLayerNormalization",
     {.inputs = {data, data, scale, shift, shift}, .shape = kOfInput0, .adds_residual = true}},
    {"ms.SkipGroupNorm", {.inputs = {data, scale, shift, data, shift}, .shape = kOfInput0}},
    {"ms.EmbedLayerNormalization",
     {.inputs = {RowsOf(2), RowsOf(4), embedding, embedding, embedding, scale, shift, mask, PositionsIn(3)}}},

    {"RotaryEmbedding", {.inputs = {data, rotary, rotary, PositionsIn(1)}, .shape = kOfInput0}},
    {"ms.RotaryEmbedding", {.inputs = {data, PositionsIn(2), rotary, rotary}, .shape = kOfInput0}},
    {"Attention", {.inputs = {data, data, data, score_mask, data, data, total_length}}},
    {"ms.Attention", {.inputs = {data, matrix, shift, mask, data, score_mask, past_length}, .summed = kNextToLast}},
    {"ms.MultiHeadAttention", {.inputs = {data, data, data, shift, mask, score_mask, data, data, past_length}}},
    {"ms.GroupQueryAttention", {.inputs = {data, data, data, data, data, last_positions, total_length, rotary,
                                           rotary, PositionsIn(7), score_mask, shift}}},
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
    {"DequantizeLinear QuantizeLinear",
     {.elements = kConverted, .shape = kOfInput0, .quantized = {.tensors = {from(0)}}}},
    {"DynamicQuantizeLinear", {.shape = kOfInput0}},
    {"MatMulInteger",
     {.inputs = {matrix, matrix}, .shape = kMatMul, .summed = kProduct, .quantized = {.tensors = integer}}},
    {"ConvInteger", {.inputs = {data, matrix}, .shape = kConvolution, .quantized = {.tensors = integer}}},
    {"QLinearMatMul", {.inputs = {matrix, data, data, matrix}, .summed = kProduct, .quantized = {.tensors = binary}}},
    {"QLinearConv", {.inputs = {data, data, data, matrix, data, data, data, data, shift},
                     .quantized = {.tensors = binary, .bias = 8}}},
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
                        .quantized = {.tensors = {from(1)}, .codes = Quantization::kPacked}}},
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
