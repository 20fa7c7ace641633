// The table of operators: all that is known of those of ONNX and ONNX Runtime.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_OPERATORS_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_OPERATORS_H_

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include "absl/strings/string_view.h"

namespace tensorwell::onnx_graph {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// What an operator takes one of its inputs for.
enum class Role {
  kData,

  // Learned.
  kMatrix,     // The weights of a product or a convolution.
  kEmbedding,  // A table whose rows are looked up.
  kScale,
  kShift,

  // Settings.
  kSettingZero,  // 0 is valid for any tensor, as it is for pads.
  kSettingOne,   // 1 is, as it is for steps.
  kAxes,         // 0, 1, 2, ... are.
  kEnds,         // Where a slice ends: the longest extent is.
  kOutputShape,  // The shape of the output.
  kSetting,      // Any other: only the model's author knows a valid value.

  // Positions in another input, the table.
  kIdsOnAxis,         // Along the axis that an attribute names, by default 0.
  kIdsOfRows,         // Along axis 0.
  kIdsOfClasses,      // Along axis 1.
  kIdsOnLeadingAxes,  // Along as many axes as their last extent says.

  // These describe the sequences in a batch.
  kPositions,      // The position of each token: a row of the table.
  kLengths,        // The steps of each sequence in the table.
  kPastLength,     // The tokens before this step.
  kTotalLength,    // The tokens before this step and in it.
  kLastPositions,  // For each sequence, that total less 1.
  kMask,           // 1 lets a token be seen.
  kScoreMask,      // If it is a float, it is added to scores; if not, a kMask.

  kRotaryTable,  // Sines or cosines, by position.
  kDivisor,
};

bool IsLearned(Role role);
bool IsSetting(Role role);
bool IsIds(Role role);
bool DescribesSequences(Role role);

struct Input {
  Role role = Role::kData;
  int table = 0;  // For ids, positions and lengths: the index of that input.
};

// What the elements of the output are.
enum class Elements {
  kComputed,
  kConverted,  // Those of input 0, at most in another dtype.
  kReshaped,   // Those of input 0, in the same order.
  kSelected,   // Some of those of input 0, in any order.
  kJoined,     // Those of all inputs.
  kChosen,     // Those of the inputs that follow the first, which chooses.
  kAveraged,   // Means or extremes of those of input 0.
  kClamped,    // Those of the inputs, where they lie within some bounds.
  kSummed,     // Sums or differences of those of the inputs.
  kScaled,     // Products or quotients of those of the inputs.
  kCompared,   // The truth of a comparison.
  kOfShape,    // They depend on nothing but the shape of the input.
};

// How the shape of the output follows. inference.cc has the rules.
enum class ShapeRule {
  kUnknown,
  kOfInput0,
  kOfInput1,
  kBroadcast,
  kBranches,
  kConcat,
  kConvolution,
  kExpand,
  kFlatten,
  kFromInput0,  // Input 0 holds it.
  kGather,
  kGemm,
  kGlobalPool,
  kMatMul,
  kPad,
  kPool,
  kRange,
  kReduce,
  kReshape,
  kShape,
  kSize,
  kSlice,
  kSplit,
  kSqueeze,
  kTile,
  kTranspose,
  kUnsqueeze,
};

// The axes of a kMatrix input that the operator sums over.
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

// Three inputs, by index, that stand for (codes - zero) * scale.
struct QuantizedInputs {
  static constexpr int kAbsent = -1;
  static constexpr int kOutput = -2;  // The codes are the operator's output.
  static constexpr int kLater = -3;   // Later nodes apply the scale.

  int codes;
  int scale = kAbsent;
  int zero = kAbsent;
};

struct Quantization {
  enum Codes {
    kPlain,
    kPacked,    // Bytes hold several codes, whose default zero is the middle.
    kCodebook,  // Bytes hold indices of values in [-1, 1].
  };

  std::vector<QuantizedInputs> tensors = {};
  // If not 0, the inputs from this index on are any number of further tensors,
  // each as codes, scale and zero point.
  int more_from = 0;
  // The input whose scale is the product of those of the first two `tensors`.
  int bias = QuantizedInputs::kAbsent;
  Codes codes = kPlain;
};

// The numbers from `low` to `high`, both included.
struct Interval {
  bool Contains(Interval other) const {
    return low <= other.low && other.high <= high;
  }

  double low = -kInfinity;
  double high = kInfinity;
};

inline Interval Intersection(Interval a, Interval b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

inline Interval Hull(Interval a, Interval b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

// An attribute that holds what a classical model, such as a tree, has learned.
struct LearnedAttribute {
  absl::string_view name;
  Role role;
};

// Gives a node's outputs as terms of a formula: see formula/translator.h.
class Translator;
using Translation = std::function<void(Translator&)>;

struct Operator {
  // Those that are not listed are data, or the parts of `quantized`.
  std::vector<Input> inputs = {};
  std::vector<LearnedAttribute> learned_attributes = {};
  Elements elements = Elements::kComputed;
  ShapeRule shape = ShapeRule::kUnknown;

  // What an elementwise operator computes. A `unary` function is monotonic, and
  // has an `inverse` if it is strictly so.
  double (*unary)(double) = nullptr;
  double (*inverse)(double) = nullptr;
  double (*binary)(double, double) = nullptr;
  Interval domain = {};  // Of input 0.
  Interval range = {};   // Of the output, whatever the inputs are.

  Summed summed = Summed::kAllButFirst;
  Quantization quantized = {};
  bool adds_residual = false;  // It adds inputs 0 and 1, then normalises.

  Translation translation = nullptr;
};

// An operator's name in the table is its type, after "ms." for ONNX Runtime's
// domain and "ml." for ai.onnx.ml. One of ONNX Runtime's with no row is taken
// for ONNX's of that type. Null if there is no row.
const Operator* FindOperator(absl::string_view domain, absl::string_view type);

// Whether the domain is ONNX's own or ONNX Runtime's.
bool IsStandardDomain(absl::string_view domain);

}  // namespace tensorwell::onnx_graph

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_OPERATORS_H_
