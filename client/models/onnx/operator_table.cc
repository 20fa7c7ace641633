#include "client/models/onnx/operator_table.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"

namespace tensorwell {
namespace {

using Table = absl::flat_hash_map<absl::string_view, std::vector<InputUse>>;

Table MakeTable() {
  constexpr InputUse data{};
  constexpr InputUse weight{InputRole::kWeight};
  constexpr InputUse transposed{InputRole::kTransposedWeight};
  constexpr InputUse scale{InputRole::kScale};
  constexpr InputUse shift{InputRole::kShift};
  constexpr InputUse zero{InputRole::kSettingZero};
  constexpr InputUse one{InputRole::kSettingOne};
  constexpr InputUse axes{InputRole::kSettingAxes};
  constexpr InputUse setting{InputRole::kSetting};
  constexpr InputUse ids{InputRole::kIdsOnAxis};
  constexpr InputUse tuples{InputRole::kIdsOnLeadingAxes};
  constexpr InputUse classes{InputRole::kIdsOfClasses};
  constexpr InputUse divisor{InputRole::kDivisor};
  const auto rows_of = [](int table) {
    return InputUse{InputRole::kIdsOfRows, table};
  };
  // A few are ONNX Runtime's own, which its optimiser leaves in models.
  return {
      {"Adagrad", {one, one}},
      {"Adam", {one, one}},
      {"AffineGrid", {data, setting}},
      {"BatchNormalization", {data, scale, shift, shift, scale}},
      {"BlackmanWindow", {setting}},
      {"CenterCropPad", {data, one}},
      {"Clip", {data, zero, one}},
      {"Col2Im", {data, setting, setting}},
      {"ConstantOfShape", {one}},
      {"Conv", {data, weight, shift}},
      {"ConvInteger", {data, weight, zero, zero}},
      {"ConvTranspose", {data, weight, shift}},
      {"CumSum", {data, zero}},
      {"DFT", {data, setting, one}},
      {"DeformConv", {data, weight, data, shift}},
      {"DequantizeLinear", {data, one, zero}},
      {"Div", {data, divisor}},
      {"Dropout", {data, zero, zero}},
      {"EmbedLayerNormalization",
       {rows_of(2), rows_of(4), weight, weight, weight, scale, shift, data,
        rows_of(3)}},
      {"Expand", {data, one}},
      {"GRU", {data, weight, weight, shift, one}},
      {"Gather", {weight, ids}},
      {"GatherBlockQuantized", {weight, rows_of(0), one, zero}},
      {"GatherElements", {data, ids}},
      {"GatherND", {data, tuples}},
      {"Gemm", {data, transposed, shift}},
      {"GroupNormalization", {data, scale, shift}},
      {"GroupQueryAttention",
       {data, data, data, data, data, setting, setting, one, zero}},
      {"HammingWindow", {setting}},
      {"HannWindow", {setting}},
      {"InstanceNormalization", {data, scale, shift}},
      {"LSTM", {data, weight, weight, shift, one}},
      {"LayerNormalization", {data, scale, shift}},
      {"Loop", {one, one}},
      {"MatMul", {data, transposed}},
      {"MatMulInteger", {data, transposed, zero, zero}},
      {"MatMulNBits", {data, weight, one, zero, setting, shift}},
      {"MaxRoiPool", {data, zero}},
      {"MaxUnpool", {data, axes, setting}},
      {"MelWeightMatrix", {setting, setting, setting, setting, setting}},
      {"Mod", {data, divisor}},
      {"Momentum", {one, one}},
      {"NegativeLogLikelihoodLoss", {data, classes}},
      {"NonMaxSuppression", {data, data, one, zero, zero}},
      {"OneHot", {data, setting, axes}},
      {"PRelu", {data, weight}},
      {"Pad", {data, zero, zero, axes}},
      {"Pow", {data, one}},
      {"QLinearAdd", {data, one, zero, data, one, zero, one, zero}},
      {"QLinearConv", {data, one, zero, weight, one, zero, one, zero, shift}},
      {"QLinearMatMul", {data, one, zero, transposed, one, zero, one, zero}},
      {"QLinearMul", {data, one, zero, data, one, zero, one, zero}},
      {"QuantizeLinear", {data, one, zero}},
      {"RMSNormalization", {data, scale}},
      {"RNN", {data, weight, weight, shift, one}},
      {"Range", {zero, one, one}},
      {"Reshape", {data, setting}},
      // Input 1 is `scales` up to opset 10 and `roi` after it.
      {"Resize", {data, one, one, one}},
      {"ReverseSequence", {data, one}},
      {"RoiAlign", {data, data, rows_of(0)}},
      {"RotaryEmbedding", {data, one, one, rows_of(1)}},
      {"STFT", {data, one, one, setting}},
      {"Scatter", {data, ids}},
      {"ScatterElements", {data, ids}},
      {"ScatterND", {data, tuples}},
      {"SequenceAt", {data, zero}},
      {"SequenceErase", {data, zero}},
      {"SequenceInsert", {data, data, zero}},
      {"SimplifiedLayerNormalization", {data, scale}},
      {"SkipLayerNormalization", {data, data, scale, shift, shift}},
      {"SkipSimplifiedLayerNormalization", {data, data, scale, shift}},
      {"Slice", {data, zero, one, axes, one}},
      {"SoftmaxCrossEntropyLoss", {data, classes}},
      {"Split", {data, setting}},
      {"SplitToSequence", {data, setting}},
      {"Squeeze", {data, setting}},
      {"Tile", {data, one, zero}},
      {"TopK", {data, one}},
      {"Trilu", {data, zero}},
      {"Unsqueeze", {data, axes}},
      {"Upsample", {data, one}},
  };
}

}  // namespace

bool IsOneOf(absl::string_view name,
             std::initializer_list<absl::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

InputUse UseOfInput(absl::string_view op_type, int index) {
  if (absl::StartsWith(op_type, "Reduce") && index == 1) {
    return {InputRole::kSettingAxes};
  }
  static const Table& table = *new Table(MakeTable());
  const auto row = table.find(op_type);
  if (row == table.end() || static_cast<size_t>(index) >= row->second.size()) {
    return {};
  }
  return row->second[index];
}

bool ForwardsValues(absl::string_view op_type, int index) {
  if (op_type == "Concat") return true;
  if (op_type == "Where") return index > 0;
  return index == 0 &&
         (KeepsLayout(op_type) ||
          IsOneOf(op_type,
                  {"Compress", "Expand", "Flatten", "Gather", "GatherElements",
                   "GatherND", "Pad", "Reshape", "Slice", "Split", "Squeeze",
                   "Tile", "Transpose", "Unsqueeze"}));
}

bool KeepsLayout(absl::string_view op_type) {
  return IsOneOf(op_type, {"Cast", "CastLike", "DequantizeLinear", "Identity",
                           "QuantizeLinear"});
}

bool ReadsShapeOnly(absl::string_view op_type) {
  return IsOneOf(op_type, {"Shape", "Size"});
}

bool IsArithmetic(absl::string_view op_type) {
  return IsOneOf(op_type, {"Add", "Div", "Equal", "Greater", "GreaterOrEqual",
                           "Less", "LessOrEqual", "Max", "Min", "Mod", "Mul",
                           "Pow", "Reciprocal", "Sqrt", "Sub", "Where"});
}

}  // namespace tensorwell
