// What ONNX's operators expect of their inputs, by name alone. Released plans
// follow from this table, so it is closed: new rows go in signatures.cc.
#ifndef TENSORWELL_CLIENT_MODELS_ONNX_OPERATOR_TABLE_H_
#define TENSORWELL_CLIENT_MODELS_ONNX_OPERATOR_TABLE_H_

#include <initializer_list>

#include "absl/strings/string_view.h"

namespace tensorwell {

enum class InputRole {
  kData,  // Anything will do; also the role of every input that is not listed.

  // Learned parameters.
  kWeight,            // Laid out [out, in, ...].
  kTransposedWeight,  // Laid out [in, out].
  kScale,
  kShift,

  // Settings, named after a value that is valid for most tensors.
  kSettingZero,
  kSettingOne,
  kSettingAxes,  // 0, 1, 2, ...
  kSetting,      // No such value.

  // Positions in another input, the table.
  kIdsOnAxis,         // Along the axis that an attribute names, by default 0.
  kIdsOfRows,         // Along axis 0.
  kIdsOfClasses,      // Along axis 1.
  kIdsOnLeadingAxes,  // Along as many axes as their last extent says.

  kDivisor,

  // The rest appear in signatures.cc only.
  kEmbedding,      // A learned table whose rows are looked up.
  kRotaryTable,    // Sines or cosines, by position.
  kPositions,      // The position of each token: a row of the table, if any.
  kLengths,        // The steps of each sequence in the table.
  kPastLength,     // The tokens before this step.
  kTotalLength,    // The tokens before this step and in it.
  kLastPositions,  // For each sequence, that total less 1.
  kMask,           // 1 lets a token be seen.
  kScoreMask,      // If it is a float, it is added to scores; if not, a kMask.
};

struct InputUse {
  InputRole role = InputRole::kData;
  int table = 0;  // For ids: the index of the input that they point into.
};

InputUse UseOfInput(absl::string_view op_type, int index);

inline bool IsParameter(InputRole role) {
  return role >= InputRole::kWeight && role <= InputRole::kShift;
}
inline bool IsSetting(InputRole role) {
  return role >= InputRole::kSettingZero && role <= InputRole::kSetting;
}
inline bool IsIds(InputRole role) {
  return role >= InputRole::kIdsOnAxis && role <= InputRole::kIdsOnLeadingAxes;
}

bool IsOneOf(absl::string_view name,
             std::initializer_list<absl::string_view> names);

// Whether the elements of input `index` reach the outputs with their values
// unchanged, however rearranged.
bool ForwardsValues(absl::string_view op_type, int index);

// Whether the output is input 0 again, at most in another dtype.
bool KeepsLayout(absl::string_view op_type);

// Whether the output depends on nothing but the input's shape.
bool ReadsShapeOnly(absl::string_view op_type);

// Whether the operator combines or compares its inputs element by element.
bool IsArithmetic(absl::string_view op_type);

}  // namespace tensorwell

#endif  // TENSORWELL_CLIENT_MODELS_ONNX_OPERATOR_TABLE_H_
