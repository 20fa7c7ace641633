#include "client/models/onnx/signatures.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace tensorwell {
namespace {

// The axes of an operator's weights that its sums run over.
enum class Summed {
  kAllButFirst,  // [out, in, kernel...]
  kLast,         // [..., out, in]
  kNextToLast,   // [..., in, out]
  kProduct,      // Those of a matrix product, after `transA` and `transB`.
  kTransposedConvolution,
  kEquation,
  kAttributeK,
  kPackedLast,  // As kLast, with several codes in each byte.
};

struct Signature {
  // Scales and zero points follow from `quantized`, and may be given as data.
  std::vector<InputUse> inputs;
  Summed summed = Summed::kAllButFirst;
  QuantizedSignature quantized = {};
  // If not 0, the inputs from this index on are any number of further quantised
  // tensors, each as codes, scale and zero point.
  int repeated_from = 0;
};

// ONNX Runtime's operators have "ms." before their names.
using Signatures = absl::flat_hash_map<absl::string_view, Signature>;

Signatures MakeSignatures() {
  using enum Summed;
  using Q = QuantizedSignature;
  constexpr int none = QuantizedInputs::kAbsent;
  constexpr int out = QuantizedInputs::kOutput;
  constexpr int later = QuantizedInputs::kLater;
  constexpr InputUse x{};  // Data.
  constexpr InputUse weight{InputRole::kWeight};
  constexpr InputUse table{InputRole::kEmbedding};
  constexpr InputUse scale{InputRole::kScale};
  constexpr InputUse shift{InputRole::kShift};
  constexpr InputUse zero{InputRole::kSettingZero};
  constexpr InputUse setting{InputRole::kSetting};
  constexpr InputUse ids{InputRole::kIdsOnAxis};
  constexpr InputUse rotary{InputRole::kRotaryTable};
  constexpr InputUse lengths{InputRole::kLengths};
  constexpr InputUse past{InputRole::kPastLength};
  constexpr InputUse total{InputRole::kTotalLength};
  constexpr InputUse last{InputRole::kLastPositions};
  constexpr InputUse mask{InputRole::kMask};
  constexpr InputUse scores{InputRole::kScoreMask};
  const auto rows_of = [](int of) {
    return InputUse{InputRole::kIdsOfRows, of};
  };
  const auto positions = [](int of) {
    return InputUse{InputRole::kPositions, of};
  };

  const Signature product = {{weight, weight, shift}, kProduct};
  const Signature convolution = {{x, weight, shift}};
  const Signature recurrent = {
      {x, weight, weight, shift, lengths, shift, shift, shift}, kLast};
  const Signature biased = {{x, shift}};
  const Q unary = {{{0, 1, 2}, {out, 3, 4}}};
  const Q binary = {{{0, 1, 2}, {3, 4, 5}, {out, 6, 7}}};
  const Q integer = {{{0, none, 2}, {1, later, 3}}};
  return {
      {"Attention", {{x, x, x, scores, x, x, total}}},
      {"ConvInteger", {{x, weight}, kAllButFirst, integer}},
      {"ConvTranspose", {{x, weight, shift}, kTransposedConvolution}},
      {"DequantizeLinear", {{}, {}, {{{0, 1, 2}}}}},
      {"Einsum", {{weight, weight, weight}, kEquation}},
      {"GRU", recurrent},
      {"Gather", {{table, ids}}},
      {"Gemm", product},
      {"LSTM", recurrent},
      {"MatMul", product},
      {"MatMulInteger", {{weight, weight}, kProduct, integer}},
      {"PRelu", biased},
      {"QLinearConv",
       {{x, x, x, weight, x, x, x, x, shift},
        kAllButFirst,
        {binary.tensors, 8}}},
      {"QLinearMatMul", {{weight, x, x, weight}, kProduct, binary}},
      {"QuantizeLinear", {{}, {}, {{{0, 1, 2}}}}},
      {"RNN", recurrent},
      {"RotaryEmbedding", {{x, rotary, rotary, positions(1)}}},
      {"TensorScatter", {{x, x, zero}}},

      {"ms.Attention",
       {{x, weight, shift, mask, x, scores, past}, kNextToLast}},
      {"ms.BiasAdd", biased},
      {"ms.BiasGelu", biased},
      {"ms.BiasSplitGelu", biased},
      {"ms.DynamicQuantizeLSTM",
       {recurrent.inputs, kNextToLast, {{{1, 8, 9}, {2, 10, 11}}}}},
      {"ms.DynamicQuantizeMatMul",
       {{x, weight, x, x, shift}, kProduct, {{{1, 2, 3}}}}},
      {"ms.EmbedLayerNormalization",
       {{rows_of(2), rows_of(4), table, table, table, scale, shift, mask,
         positions(3)}}},
      {"ms.FastGelu", biased},
      {"ms.FusedConv", convolution},
      {"ms.FusedGemm", product},
      {"ms.FusedMatMul", product},
      {"ms.GatherBlockQuantized",
       {{table, rows_of(0)}, {}, {{{0, 2, 3}}, none, Q::kPacked}}},
      {"ms.GemmFastGelu", product},
      {"ms.GroupNorm", {{x, scale, shift}}},
      {"ms.GroupQueryAttention",
       {{x, x, x, x, x, last, total, rotary, rotary, positions(7), scores,
         shift}}},
      {"ms.MatMulBnb4",
       {{x, weight}, kAttributeK, {{{1, 2}}, none, Q::kCodebook}}},
      {"ms.MatMulIntegerToFloat",
       {{x, weight, x, x, x, x, shift}, kProduct, {{{0, 2, 4}, {1, 3, 5}}}}},
      {"ms.MatMulNBits",
       {{x, weight, x, x, setting, shift},
        kAttributeK,
        {{{1, 2, 3}}, none, Q::kPacked}}},
      {"ms.MoE", {{x, x, weight, shift, weight, shift, weight, shift}, kLast}},
      {"ms.MultiHeadAttention", {{x, x, x, shift, mask, scores, x, x, past}}},
      {"ms.NhwcConv", convolution},
      {"ms.QAttention",
       {{x, weight, shift, x, x, mask}, kNextToLast, {{{0, 3, 6}, {1, 4, 7}}}}},
      {"ms.QEmbedLayerNormalization",
       {{rows_of(2), rows_of(4), table, table, table, scale, shift, mask},
        {},
        {{{2, 8, 13}, {3, 9, 14}, {4, 10, 15}, {5, 11, 16}, {6, 12, 17}}}}},
      {"ms.QGemm",
       {{weight, x, x, weight, x, x, shift},
        kProduct,
        {{{0, 1, 2}, {3, 4, 5}, {out, 7, 8}}, 6}}},
      {"ms.QLinearAdd", {{}, {}, binary}},
      {"ms.QLinearAveragePool", {{}, {}, unary}},
      {"ms.QLinearConcat", {{}, {}, {{{out, 0, 1}}}, 2}},
      {"ms.QLinearGlobalAveragePool", {{}, {}, unary}},
      {"ms.QLinearLeakyRelu", {{}, {}, unary}},
      {"ms.QLinearMul", {{}, {}, binary}},
      {"ms.QLinearReduceMean", {{}, {}, unary}},
      {"ms.QLinearSigmoid", {{}, {}, unary}},
      {"ms.QLinearSoftmax", {{}, {}, unary}},
      {"ms.QLinearWhere", {{}, {}, {{{1, 2, 3}, {4, 5, 6}, {out, 7, 8}}}}},
      {"ms.QMoE",
       {{x, x, weight, x, shift, weight, x, shift, weight, x, shift},
        kPackedLast,
        {{{2, 3, 11}, {5, 6, 12}, {8, 9, 13}}, none, Q::kPacked}}},
      {"ms.RotaryEmbedding", {{x, positions(2), rotary, rotary}}},
      {"ms.SkipGroupNorm", {{x, scale, shift, x, shift}}},
  };
}

// An operator of ONNX Runtime with no row is taken for ONNX's of that name.
const Signature* FindSignature(const Operation& operation) {
  static const Signatures& rows = *new Signatures(MakeSignatures());
  auto row = rows.end();
  if (operation.node != nullptr && operation.node->domain() == kRuntimeDomain) {
    row = rows.find("ms." + std::string(operation.type));
  }
  if (row == rows.end()) row = rows.find(operation.type);
  return row == rows.end() ? nullptr : &row->second;
}

int PackedBits(const Operation& operation) {
  const int64_t bits = operation.IntAttribute(
      "bits", operation.IntAttribute("expert_weight_bits", 4));
  return static_cast<int>(std::clamp<int64_t>(bits, 1, 64));
}

// The product of the extents, or 0 if one is open. A double cannot overflow.
double ProductOfExtents(ShapeView extents) {
  double product = 1;
  for (const int64_t extent : extents) {
    product *= static_cast<double>(std::max<int64_t>(extent, 0));
  }
  return product;
}

// The product of the extents whose letters the output of an Einsum lacks.
double SummedByEquation(const Operation& operation, int index,
                        ShapeView shape) {
  constexpr size_t kLongestEquation = 1024;
  const onnx::AttributeProto* attribute = operation.Attribute("equation");
  if (attribute == nullptr || attribute->s().size() > kLongestEquation)
    return 0;
  const std::string equation = absl::StrReplaceAll(attribute->s(), {{" ", ""}});
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  if (index >= std::ssize(terms)) return 0;
  const std::string& term = terms[index];
  const size_t dots = term.find("...");
  Shape summed;
  for (size_t i = 0; i < term.size(); ++i) {
    if (term[i] == '.') continue;
    // With no "->", the output has the letters that appear once.
    const bool in_output =
        sides.size() > 1
            ? absl::StrContains(sides[1], term[i])
            : std::count(equation.begin(), equation.end(), term[i]) == 1;
    const size_t axis = i < dots ? i : shape.size() - (term.size() - i);
    if (axis >= shape.size()) return 0;
    if (!in_output) summed.push_back(shape[axis]);
  }
  return ProductOfExtents(summed);
}

double SummedTerms(const Operation& operation, int index, ShapeView shape) {
  const Signature* row = FindSignature(operation);
  const Summed summed = row == nullptr ? Summed::kAllButFirst : row->summed;
  const auto attribute = [&](absl::string_view name, int64_t fallback) {
    return static_cast<double>(operation.IntAttribute(name, fallback));
  };
  if (summed == Summed::kAttributeK) return attribute("K", 0);
  if (shape.empty()) return 0;
  const double last = ProductOfExtents({shape.back()});
  const double next_to_last =
      shape.size() < 2 ? last : ProductOfExtents({shape[shape.size() - 2]});
  switch (summed) {
    case Summed::kLast:
      return last;
    case Summed::kNextToLast:
      return next_to_last;
    case Summed::kProduct:
      if (index == 0) return attribute("transA", 0) != 0 ? next_to_last : last;
      return attribute("transB", 0) != 0 ? last : next_to_last;
    case Summed::kTransposedConvolution: {
      // [in, out / groups, kernel...]; with a stride of 2, every other tap of
      // the kernel falls on a given output.
      const double channels =
          ProductOfExtents({shape[0]}) / std::max(1.0, attribute("group", 1));
      const double taps =
          ProductOfExtents(shape.subspan(std::min<size_t>(2, shape.size())));
      const double stride =
          ProductOfExtents(operation.IntsAttribute("strides"));
      return channels *
             std::min(taps, std::max(1.0, taps / std::max(1.0, stride)));
    }
    case Summed::kEquation:
      return SummedByEquation(operation, index, shape);
    case Summed::kPackedLast:
      return last * 8 / PackedBits(operation);
    default:
      return ProductOfExtents(shape.subspan(1));
  }
}

}  // namespace

InputUse SignatureUse(const Operation& operation, int index) {
  const Signature* row = FindSignature(operation);
  if (row == nullptr) return UseOfInput(operation.type, index);
  for (const QuantizedInputs& tensor : row->quantized.tensors) {
    if (index == tensor.scale) return {InputRole::kSettingOne};
    if (index == tensor.zero) return {InputRole::kSettingZero};
  }
  return index < std::ssize(row->inputs) ? row->inputs[index] : InputUse{};
}

QuantizedSignature QuantizedSignatureOf(const Operation& operation) {
  const Signature* row = FindSignature(operation);
  if (row == nullptr) return {};
  QuantizedSignature signature = row->quantized;
  if (signature.codes == QuantizedSignature::kPacked) {
    signature.bits = PackedBits(operation);
  }
  for (int i = row->repeated_from; i > 0 && i < std::ssize(operation.inputs);
       i += 3) {
    signature.tensors.push_back({i, i + 1, i + 2});
  }
  return signature;
}

std::optional<int64_t> FanInOf(const Operation& operation, int index,
                               ShapeView shape) {
  const double terms = SummedTerms(operation, index, shape);
  if (!(terms >= 1 && terms < 0x1p53)) return std::nullopt;
  return static_cast<int64_t>(terms);
}

}  // namespace tensorwell
