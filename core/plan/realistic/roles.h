// What a tensor is for, judged by its name and shape.
#ifndef TENSORWELL_CORE_PLAN_REALISTIC_ROLES_H_
#define TENSORWELL_CORE_PLAN_REALISTIC_ROLES_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "core/tensor/shape.h"

namespace tensorwell::realistic {

// The parts of a name, in lower case, with "_" between words and no digits:
// h.3.ln_1.weight has the leaf "weight" and the module "ln".
struct TensorName {
  explicit TensorName(absl::string_view name);

  std::string leaf;
  std::string module;
  std::string numbered_module;  // With its digits: "ln_1".
  std::string parent;           // Of the module.
  std::string path;             // All the words.
  // The first component that is a number, and the text before it.
  std::optional<int64_t> block;
  std::string stack;
};

// Whether `text` is one of `choices`, which have spaces between them.
bool IsOneOf(absl::string_view text, absl::string_view choices);

// Whether one of the words of `text` is.
bool HasWord(absl::string_view text, absl::string_view choices);

enum class Role {
  kPositionIds,  // 0, 1, 2, ...
  kCounter,
  kExpertIds,   // The experts to which a fixed table sends each token.
  kShift,       // A bias or a mean.
  kNorm,        // The weight of a norm.
  kScale,       // Another factor near 1, or a variance.
  kFraction,    // A share of a mixture.
  kLowerBound,  // These two clip activations.
  kUpperBound,
  kLogDecay,  // These three set how fast a state-space model forgets.
  kNegativeDecay,
  kStepBias,
  kTokens,     // A table of token embeddings.
  kPositions,  // Embeddings of positions or segments, added to those.
  kHead,       // The matrix that gives the logits of tokens.
  kMatrix,
  kUnknown,  // A vector or a scalar.
};

Role RoleOf(const TensorName& name, ShapeView shape);

// Whether masks, rotary tables or other computed tensors often have this name.
bool IsNamedLikeTable(const TensorName& name, ShapeView shape);

// Whether a matrix writes to the residual stream, if it is in a block.
bool IsBlockOutput(const TensorName& name);

// Whether a matrix or a norm gives the queries of attention.
bool IsQuery(const TensorName& name);

// Whether the tensor belongs to the part of a model that reads images or sound.
bool IsInTower(const TensorName& name);

}  // namespace tensorwell::realistic

#endif  // TENSORWELL_CORE_PLAN_REALISTIC_ROLES_H_
